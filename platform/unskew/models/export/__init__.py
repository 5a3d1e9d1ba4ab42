"""Writing a patched model for use without unskew."""
