"""The mathematics behind the figures. It works on arrays alone, and knows no model or data set."""

from unskew.metrics.from_scores import max_skew, ndkl

__all__ = ["max_skew", "ndkl"]
