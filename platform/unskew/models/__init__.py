"""Models: how each family is found, loaded, run and exported, the patches on them, and the model folder."""
