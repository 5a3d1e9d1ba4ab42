"""What only a job in Python can hold: tables, lists of prompts, arrays of vectors, and models as objects."""
