"""The cache, and all use of Ray: encoding on Data, training on Train, searching on Tune."""
