"""What a job file can say, and how it is read and validated."""
