"""The data sets that a job can name: their terms, downloads and readers."""
