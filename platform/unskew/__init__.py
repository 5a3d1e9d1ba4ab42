"""Measure social bias in vision-language and language models, reduce it, and search the bias/utility trade-off.

The public API is the names in `__all__`, here and in `unskew.metrics`, `unskew.extend` and `unskew.testing`. Everything
else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unskew.errors import InputError, JobError
from unskew.version import VERSION

if TYPE_CHECKING:
    from unskew import metrics
    from unskew.jobs.api import load, run
    from unskew.report.finished_run import Result

__all__ = ["InputError", "JobError", "Result", "load", "metrics", "run"]
__version__ = VERSION

_HOMES = {"load": "unskew.jobs.api", "run": "unskew.jobs.api", "Result": "unskew.report.finished_run"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `unskew --help` waits for none of it."""
    if name == "metrics":
        return import_module("unskew.metrics")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'unskew' has no attribute {name!r}")
