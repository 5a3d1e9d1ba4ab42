"""Dual encoders through open_clip."""
