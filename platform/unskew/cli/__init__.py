"""The command line: parse, call a job, print. Heavy imports wait until a command needs them."""

import gc
import os
import signal
import sys

from unskew.cli.commands import app
from unskew.errors import InputError, JobError

__all__ = ["main"]


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a stopped job saves its work and stops Ray
    gc.set_threshold(500_000)  # importing MLflow makes no garbage, and a fifth of its time goes to looking for some
    try:
        dispatch(sys.argv[1:])
    finally:
        gc.freeze()  # nor is there any use in collecting on the way out


def dispatch(arguments: list[str]) -> None:
    """Runs one command, and exits with its status. An error is shown as one line."""
    try:
        app(arguments)
    except (InputError, JobError, OSError) as error:
        if os.environ.get("UNSKEW_TRACEBACK"):
            raise
        message = "".join(char if char.isprintable() else " " for char in str(error))
        print(f"error: {message}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
