"""Models that are objects in the caller's process."""
