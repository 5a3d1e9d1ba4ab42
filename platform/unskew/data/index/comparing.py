"""Two indexes may use one id, such as `1.jpg`, for different images."""

import numpy as np

from unskew.data.index.index import Index

COMPARED = 50
SAME_IMAGE = 0.99
"""The cosine of one image's vectors in two indexes of one model is above this."""


def has_same_images(index: Index, other: Index) -> bool:
    """Whether they share ids, and most of a few of those stand for the same image in both."""
    rows_in_other = other.rows_of(index.ids)
    shared = np.flatnonzero(rows_in_other >= 0)
    if not len(shared) or index.width != other.width:
        return False
    rows = shared[:: max(1, len(shared) // COMPARED)]
    cosines = (index.vectors(rows) * other.vectors(rows_in_other[rows])).sum(axis=1)
    return bool(np.median(cosines) > SAME_IMAGE)
