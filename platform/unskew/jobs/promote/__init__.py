"""The release gate, promotion and rollback."""
