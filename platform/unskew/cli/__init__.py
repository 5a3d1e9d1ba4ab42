"""The command line: parse, call a job, print. Heavy imports wait until a command needs them."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager

from unskew.errors import InputError, JobError
from unskew.registry.mlflow_process import recording_aside
from unskew.report.escaping import printable

__all__ = ["main"]


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a stopped job saves its work and stops Ray
    gc.set_threshold(500_000)  # imports make no garbage, and a fifth of their time goes to looking for some
    try:
        dispatch(sys.argv[1:], recording_aside)
    finally:
        gc.freeze()  # nor is there any use in collecting on the way out


def dispatch(arguments: list[str], recording: Callable[[], AbstractContextManager[None]] | None = None) -> None:
    """Runs one command, and exits with its status. An error is shown as one line.

    A command that runs a job does so within `recording()`.
    """
    from unskew.cli.commands import app

    try:
        app(arguments, obj=recording)
    except (InputError, JobError, OSError) as error:
        if os.environ.get("UNSKEW_TRACEBACK"):
            raise
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
