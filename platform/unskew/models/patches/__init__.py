"""The changes that methods make to a base model."""
