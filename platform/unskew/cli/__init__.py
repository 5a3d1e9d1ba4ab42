"""The command line: parse, call a job, print. Heavy imports wait until a command needs them."""

import gc
import os
import signal
import sys
from contextlib import nullcontext

from unskew.errors import InputError, JobError
from unskew.registry.recorder import recording_aside

__all__ = ["main"]

JOB_COMMANDS = ("quickstart", "run", "audit", "debias", "sweep", "promote")
"""These are recorded in MLflow. Their recorder starts first of all, since a cached job waits for nothing else."""


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a stopped job saves its work and stops Ray
    gc.set_threshold(500_000)  # imports make no garbage, and a fifth of their time goes to looking for some
    arguments = sys.argv[1:]
    runs_a_job = bool(arguments) and arguments[0] in JOB_COMMANDS
    try:
        with recording_aside() if runs_a_job else nullcontext():
            dispatch(arguments)
    finally:
        gc.freeze()  # nor is there any use in collecting on the way out


def dispatch(arguments: list[str]) -> None:
    """Runs one command, and exits with its status. An error is shown as one line."""
    from unskew.cli.commands import app

    try:
        app(arguments)
    except (InputError, JobError, OSError) as error:
        if os.environ.get("UNSKEW_TRACEBACK"):
            raise
        message = "".join(char if char.isprintable() else " " for char in str(error))
        print(f"error: {message}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
