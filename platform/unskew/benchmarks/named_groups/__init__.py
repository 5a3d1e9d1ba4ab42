"""The `named-groups` benchmark: does "a photo of a woman" still find women?

That is the utility which debiasing is most likely to break.
"""

from unskew.benchmarks.named_groups.benchmark import NamedGroups

__all__ = ["NamedGroups"]
