"""Ways to drive the product that several test files share."""

import subprocess
import sys
import time
from dataclasses import replace
from functools import cached_property

import numpy as np
from typer.testing import CliRunner

import unskew
from unskew.cli import commands
from unskew.data.catalog import Catalog
from unskew.data.own import read_own
from unskew.data.source import Data
from unskew.engine.cluster import Cluster
from unskew.engine.compute import Engine
from unskew.engine.loop import TorchTeam, train
from unskew.engine.resources import Pool, Resources
from unskew.jobs.fleet import resolve
from unskew.jobs.plan import make_plan
from unskew.jobs.reading import read_job
from unskew.jobs.references import ModelRef
from unskew.methods import METHODS
from unskew.models.encoder import Encoder, load_adapter
from unskew.models.opening import open_for_training
from unskew.progress import Progress
from unskew.settings import validate

UNSKEW = [sys.executable, "-m", "unskew"]


def cli(*arguments, timeout=1200, **options):
    return subprocess.run([*UNSKEW, *map(str, arguments)], capture_output=True, text=True, timeout=timeout, **options)


def invoke(*arguments):
    """The command line, in this process."""
    return CliRunner().invoke(commands.app, list(map(str, arguments)), catch_exceptions=False)


def python(code, *arguments, **options):
    """The output of `code`, run in a new process."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wait_for(condition, seconds=900, pause=0.05):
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
    return read_own(data_of(ref, **settings), cache)


def audit_of(models, *benchmarks):
    return unskew.run({"kind": "audit", "models": models, "benchmarks": list(benchmarks)})


def at(*degrees):
    return [(np.cos(angle), np.sin(angle)) for angle in np.radians(degrees)]


def in_process(home, precision="float32"):
    """The engine as a trial has it, which encodes without Ray."""
    progress = Progress(quiet=True)
    return Engine(home, precision, Resources(), Cluster(home, None, progress), progress, Pool(1, 1, 0))


def warm(job, home):
    """Fills the cache for a job, so that running it starts no Ray."""
    plan = make_plan(read_job(job), home)
    (engine := in_process(home)).prefetch(plan.requests)
    return engine


class Direct:
    """A Compute that runs the training loop itself, and keeps the task that it was given."""

    def __init__(self, model, home, precision="float32", **options):
        bound = in_process(home, precision).compute(model)
        self.embed_images, self.embed_texts = bound.embed_images, bound.embed_texts
        self.can_embed, self.remember = bound.can_embed, bound.remember
        self.generative, self._model, self._options = bound.generative, model, options
        self._precision, self.generate, self.family = precision, bound.generate, bound.family

    @cached_property
    def encoder(self):
        return Encoder(load_adapter(self._model.base), self._model.patches)

    def train(self, task):
        self.task, self.trained = task, open_for_training(self._model.base, self._model.patches, self._precision)
        return train(task, self.trained, TorchTeam(), **self._options)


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


def without_ray(monkeypatch):
    """Jobs then encode and train in this process, with the same workers and loop."""
    monkeypatch.setattr("unskew.jobs.session.Engine", lambda *parts: Engine(*parts, Pool(1, 1, 0)))

    def trained(training, pool, on_step):
        model = open_for_training(training.base, training.patches, training.precision)
        fitted = train(training.task, model, TorchTeam())
        return replace(fitted, report={**fitted.report, "resumed_from": 0})

    monkeypatch.setattr("unskew.engine.train.train_on_ray", trained)
