"""Readers for the layouts in which users keep their data."""
