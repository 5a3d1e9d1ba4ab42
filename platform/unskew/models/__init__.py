"""Model references, patches, and one adapter for each model family."""
