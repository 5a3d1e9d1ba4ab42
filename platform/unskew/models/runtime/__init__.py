"""What loaded torch models share: batching, training and remembered activations."""
