"""The search over methods and settings, and the choice among its trials."""
