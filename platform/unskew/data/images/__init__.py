"""Image files: finding, downloading, hashing, reading and decoding them."""
