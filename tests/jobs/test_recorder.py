"""The process that talks to MLflow for a command."""

import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from mlflow import MlflowClient

from helpers import HANG_SECONDS, wait_for
from processes import is_alive, titled
from unskew.errors import InputError, JobError
from unskew.registry.client import tracking_uri
from unskew.registry.models import versions_of
from unskew.registry.recorder import recording_aside
from unskew.registry.tracking import Run

TITLE = "unskew.registry.recorder"


def test_it_records_a_run_passes_on_errors_and_says_when_it_has_died(home):
    with recording_aside():
        (recorder,) = titled(psutil.Process(), TITLE)
        run = Run(home, "aside", "audit", {"seed": 3})
        with pytest.raises(InputError, match="models:/absent is not in the registry"):
            versions_of("absent", home)
        recorder.terminate()
        run.end("KILLED")
        recorder.kill()
        with pytest.raises(JobError, match="records the job in MLflow has died"):
            run.end("FINISHED")

    stored = MlflowClient(tracking_uri(home)).get_run(run.id)
    assert (stored.info.run_name, stored.info.status, stored.data.params) == ("aside", "KILLED", {"seed": "3"})


def test_a_call_that_is_interrupted_does_not_answer_the_next(home):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with recording_aside():
            (recorder,) = titled(psutil.Process(), TITLE)
            recorder.suspend()
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            with pytest.raises(KeyboardInterrupt):
                versions_of("first", home)
            recorder.resume()
            with pytest.raises(InputError, match="models:/second"):
                versions_of("second", home)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert not is_alive(recorder)


KILLED = """
import os, psutil
from unskew.registry.recorder import recording_aside
with recording_aside():
    print(psutil.Process().children()[0].pid, flush=True)
    os.kill(os.getpid(), 9)
"""


def test_it_ends_quietly_with_a_command_that_is_killed():
    """The command's streams close only when the recorder has let go of them."""
    done = subprocess.run([sys.executable, "-c", KILLED], capture_output=True, text=True, timeout=HANG_SECONDS)
    assert (done.returncode, done.stderr) == (-9, "")
    with suppress(psutil.NoSuchProcess):
        recorder = psutil.Process(int(done.stdout))
        wait_for(lambda: not is_alive(recorder), seconds=30)
