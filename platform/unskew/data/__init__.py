"""Data sets as Arrow tables, the image decoder, and prompt sets."""
