"""The process that talks to MLflow for a command."""

import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from mlflow import MlflowClient
from sqlalchemy import Engine, event

from helpers import HANG_SECONDS, wait_for
from processes import is_alive, titled
from unskew.errors import InputError, JobError
from unskew.registry.client import mlflow_lock, tracking_uri
from unskew.registry.mlflow_process import recording_aside
from unskew.registry.models import versions_of
from unskew.registry.tracking import Run
from unskew.storage.home import Home

TITLE = "unskew.registry.mlflow_process"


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


def test_ctrl_c_stops_a_call_that_waits_and_the_run_is_still_ended(home):
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with recording_aside():
            (recorder,) = titled(psutil.Process(), TITLE)
            run = Run(home, "aside", "audit", {})
            with mlflow_lock(home):
                signal.setitimer(signal.ITIMER_REAL, 0.5)
                with pytest.raises(KeyboardInterrupt):
                    Run(home, "waits for the lock", "audit", {})
                assert not is_alive(recorder)
            run.end("KILLED")
    finally:
        signal.signal(signal.SIGALRM, previous)
    runs = MlflowClient(tracking_uri(home)).search_runs([run.experiment])
    assert [(stored.info.run_name, stored.info.status) for stored in runs] == [("aside", "KILLED")]


def test_a_database_whose_making_was_cut_short_is_made_again(tmp_path):
    home = Home.find(tmp_path)

    def interrupt(connection, cursor, statement, *_):
        if statement.startswith("ALTER TABLE metrics ADD COLUMN"):  # a migration is then half done
            raise KeyboardInterrupt

    event.listen(Engine, "after_cursor_execute", interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            Run(home, "first", "audit", {})
    finally:
        event.remove(Engine, "after_cursor_execute", interrupt)
    run = Run(home, "second", "audit", {})
    assert run.client.get_run(run.id).info.run_name == "second"


KILLED = """
import os, psutil
from unskew.registry.mlflow_process import recording_aside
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
