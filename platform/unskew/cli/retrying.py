"""Trying a job again after a crash, but not after a verdict.

KubeRay's `backoffLimit` repeats a job for any exit status but 0. So a job that can be refused is given no tries by
KubeRay, and makes its own.
"""

import subprocess
import sys
import time
from collections.abc import Sequence

from unskew.progress import Progress

FINAL_STATUSES = (0, 2, 3)
"""Another try would end the same way: done, bad input, or refused."""
PAUSE_SECONDS = 60
"""By then the locks that a killed driver held on S3 have lapsed."""


def run_with_retries(command: Sequence[str], retries: int) -> int:
    """Runs the command in a new process for each try, so that even a kill for memory is survived. Gives its status."""
    status = _status_of(command)
    for retry in range(1, retries + 1):
        if status in FINAL_STATUSES:
            break
        Progress().say(f"The job ended with status {status}. Retry {retry} of {retries} starts in {PAUSE_SECONDS} s")
        time.sleep(PAUSE_SECONDS)
        status = _status_of(command)
    return status if status in FINAL_STATUSES else 1


def one_try(arguments: Sequence[str]) -> list[str]:
    """Gives the command that does `unskew run` with these arguments, once. The last of two equal flags counts."""
    return [sys.executable, "-m", "unskew", "run", *arguments, "--retries=0"]


def _status_of(command: Sequence[str]) -> int:
    """If this process is stopped, it stops the job too, and waits while that saves its work."""
    with subprocess.Popen(command) as job:
        try:
            return job.wait()
        except KeyboardInterrupt:
            job.terminate()
            job.wait()
            raise
