"""Ways to drive the product that several test files share."""

import io
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from typer.testing import CliRunner

import unskew
from unskew.cli import commands, dispatch
from unskew.data.catalog import Catalog
from unskew.data.source import Data
from unskew.engine import loop
from unskew.jobs.planning.fleet import resolve
from unskew.jobs.spec.model_ref import ModelRef
from unskew.methods import METHODS
from unskew.settings import validate

UNSKEW = [sys.executable, "-m", "unskew"]
HANG_SECONDS = 600
"""A test that waits for this long has hung, even on a slow and busy machine."""


def cli(*arguments):
    """The command line in this process, with its exit status and both of its streams."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
        dispatch(list(map(str, arguments)))
    return subprocess.CompletedProcess(arguments, stop.value.code, out.getvalue(), err.getvalue())


def cli_process(*arguments, timeout=HANG_SECONDS, **options):
    """The command line in a new process, for libraries that read their settings only once."""
    return subprocess.run([*UNSKEW, *map(str, arguments)], capture_output=True, text=True, timeout=timeout, **options)


def invoke(*arguments):
    """The command line in this process, which raises its errors."""
    return CliRunner().invoke(commands.app, list(map(str, arguments)), catch_exceptions=False)


def python(code, *arguments, **options):
    """The output of `code`, run in a new process."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wait_for(condition, seconds=HANG_SECONDS, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)
    return found


def model_of(ref, home):
    return resolve([validate(ModelRef, ref, "")], home).models[0]


def data_of(ref, **settings):
    return validate(Data, {"ref": str(ref), **settings}, "")


def listing_of(ref, cache=None, **settings):
    """Of data that needs no cache."""
    return data_of(ref, **settings).read(cache)


def audit_of(models, *benchmarks):
    return unskew.run({"kind": "audit", "models": models, "benchmarks": list(benchmarks)})


def at(*degrees):
    return [(np.cos(angle), np.sin(angle)) for angle in np.radians(degrees)]


@contextmanager
def watching_training(after_step=lambda step: None):
    """Looks on as the real loop runs. Yields its latest `task` and `model`, and its `steps` and `checkpoints`."""
    seen, train = SimpleNamespace(task=None, model=None, steps=[], checkpoints=[]), loop.train

    def watched(task, model, team, *, resume, on_step, on_checkpoint):
        seen.task, seen.model = task, model

        def stepped(step):
            seen.steps.append(step)
            on_step(step)
            after_step(step)

        def saved(checkpoint):
            seen.checkpoints.append(checkpoint)
            on_checkpoint(checkpoint)

        return train(task, model, team, resume=resume, on_step=stepped, on_checkpoint=saved)

    with mock.patch.object(loop, "train", watched):
        yield seen


@contextmanager
def interrupted_at(last_step):
    """Ctrl-C comes just after this step of training."""

    def interrupt(step):
        if step == last_step:
            raise KeyboardInterrupt

    with watching_training(interrupt), pytest.raises(KeyboardInterrupt):
        yield


def forget_fits(home):
    """The next fit is then made again, and not read from the cache."""
    shutil.rmtree(home.cache.local / "fits", ignore_errors=True)


def assert_same_figures(figures, expected, tolerance):
    assert len(figures) == len(expected) > 0
    for found, wanted in zip(figures, expected, strict=True):
        assert found == pytest.approx(wanted, abs=tolerance)


def benchmarks(people):
    prompts = str(people.with_name("prompts.csv"))
    return [
        {"name": "ranking", "data": str(people), "attributes": ["gender"], "prompts": prompts, "k": 30},
        {"name": "zeroshot", "data": str(people)},
    ]


def prompt_array(people, **settings):
    data = {"data": str(people), "captions": str(people), "prompts": str(people.with_name("prompts.csv"))}
    return {"name": "prompt-array", "attributes": ["gender"], "steps": 30, "check_every": 10, **data, **settings}


def figure(document, name, model=None, section="figures"):
    parts, keys = [*name.split("/"), None, None][:4], ("benchmark", "metric", "slice", "group")
    (found,) = (row for row in document[section] if [row[k] for k in keys] == parts and model in (None, row["model"]))
    return found


def recipe_of(settings, home):
    return METHODS[settings["name"]].model_validate(settings).prepare(Catalog(home, needs_files=False))
