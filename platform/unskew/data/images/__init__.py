"""Image files: reading, downloading, hashing and decoding them."""
