"""The contract tests that every benchmark, method and family of models must pass, whether built in or a plug-in.

Each takes what a job file would say, works in a temporary home, and raises an AssertionError that names what is broken.
"""

from unskew.testing.benchmark import check_benchmark
from unskew.testing.family import check_family
from unskew.testing.method import check_method

__all__ = ["check_benchmark", "check_family", "check_method"]
