"""Finding a model's files, in a folder, on the Hugging Face hub or on S3."""
