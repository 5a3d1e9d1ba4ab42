"""Readers for the layouts in which users keep their data. detect.py chooses among those for images.

Most of them give a `Table` (tables.py). file_column.py finds each row's image, and image_rows.py makes the listing.
"""
