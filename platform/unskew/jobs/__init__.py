"""Audit, debias and sweep: each a typed spec, and the function that runs it."""
