"""Paths on a disk or on S3, safe writes, locks, and the home folder."""
