"""The engine decides what is missing from the cache. A runner decides where that is worked out."""
