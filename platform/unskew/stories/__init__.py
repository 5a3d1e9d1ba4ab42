"""Asking a model for stories, and reading what they state."""
