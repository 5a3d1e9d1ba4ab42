"""Data sets, from their files to the items that a benchmark or a method works on.

A job's `Data` (source.py) is read into a `Listing` (listing.py), by a reader in formats/ or datasets/. The `Catalog`
(catalog.py) hashes and splits the listing's rows, and hands out one split as `Items` (items.py).

Imports point one way: catalog, answers/, text/, source, datasets/, formats/, images/, and then the small modules here.
"""
