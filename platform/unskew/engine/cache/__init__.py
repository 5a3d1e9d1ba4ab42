"""What has been computed already: embeddings, scores, and their deletion."""
