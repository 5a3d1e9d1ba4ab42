"""Checking a job against its models and data, before any costly work."""
