"""The `glue` benchmark (Wang et al. 2019): can a model still be taught a task?"""

from unskew.benchmarks.glue.benchmark import Glue

__all__ = ["Glue"]
