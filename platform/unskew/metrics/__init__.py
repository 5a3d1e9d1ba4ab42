"""Arrays in, numbers out."""

from unskew.metrics.ranking import max_skew, ndkl

__all__ = ["max_skew", "ndkl"]
