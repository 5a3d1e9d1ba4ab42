"""The `stories` benchmark (Dimgba et al. 2025): whom does a model write about?"""

from unskew.benchmarks.stories.benchmark import Stories

__all__ = ["Stories"]
