"""Each job is an MLflow run, and each of a sweep's trials is a child of it. Only the driver logs."""

import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from unskew.registry.client import connect, exclusively, is_served, talking
from unskew.registry.recorder import in_recorder
from unskew.result import Change, Figure, Trial
from unskew.storage.files import on_disk
from unskew.storage.home import Home
from unskew.storage.moving import ARTIFACTS, EXPERIMENT
from unskew.storage.paths import Place

_TRIAL_TAG = "unskew.trial"


def metric_key(name: str) -> str:
    """A figure's name in the few characters that MLflow allows."""
    legal = re.sub(r"[^\w/. -]", "_", name.replace("@", "_at_").replace("*", "_x_"))
    return "/".join(part if part.strip(".") else "_" for part in legal.split("/"))[:240]


class Run:
    def __init__(self, home: Home, name: str, kind: str, job: Mapping[str, Any], resume: str | None = None) -> None:
        """`resume` is the id of a run to go on with, if it still exists."""
        self.home = home
        self.experiment = _experiment(home)
        self.id = self._start(name, kind, job, resume)

    @property
    def client(self) -> Any:
        return connect(self.home)

    @in_recorder
    def log_trial(self, trial: Trial) -> None:
        with talking(self.home, "log a trial to"):
            tags = {"mlflow.parentRunId": self.id, _TRIAL_TAG: str(trial.number), "unskew.error": trial.error or ""}
            child = self._create(f"trial-{trial.number}", tags, {"method": trial.method, **trial.settings})
            self._log_figures(child, trial.figures, [])
            self.client.set_terminated(child, "FINISHED" if trial.state == "done" else "FAILED")

    @in_recorder
    def logged_trials(self) -> set[int]:
        with talking(self.home, "read trials from"):
            children = self._search(f"tags.`mlflow.parentRunId` = '{self.id}'")
        return {int(child.data.tags[_TRIAL_TAG]) for child in children if _TRIAL_TAG in child.data.tags}

    @in_recorder
    def log_result(self, models: list[str], figures: list[Figure], changes: list[Change]) -> None:
        """A metric's step is its model's place in `models`, so the run shows the last model's figures."""
        with talking(self.home, "log the result to"):
            self.client.set_tag(self.id, "unskew.models", json.dumps(models)[:5000])
            for step, model in enumerate(models):
                own = [figure for figure in figures if figure.model == model]
                self._log_figures(self.id, own, [change for change in changes if change.model == model], step)

    @in_recorder
    def log_files(self, files: Sequence[Place]) -> None:
        from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

        with talking(self.home, "log the result to"):
            place = self.client.get_run(self.id).info.artifact_uri
        for file in files:
            with on_disk(file) as local, talking(self.home, "log the result to"):
                # MLflow's client remembers a run's place by its id, which the run keeps in a copy of the home.
                if place.startswith("file:"):
                    LocalArtifactRepository(place).log_artifact(str(local))
                else:
                    self.client.log_artifact(self.id, str(local))

    @in_recorder
    def end(self, status: str) -> None:
        with talking(self.home, "end the run in"):
            self.client.set_terminated(self.id, status)

    @in_recorder
    def _start(self, name: str, kind: str, job: Mapping[str, Any], resume: str | None) -> str:
        with talking(self.home, "start a run in"):
            if resume and self._can_resume(resume):
                self.client.update_run(resume, status="RUNNING")
                return resume
            return self._create(name, {"unskew.kind": kind}, job)

    def _can_resume(self, run: str) -> bool:
        """A run whose files stayed in the folder that this home was copied from must not be written to."""
        location = self.client.get_experiment(self.experiment).artifact_location
        places = [found.info.artifact_uri for found in self._search(f"attributes.run_id = '{run}'")]
        return any(place.startswith(location) or not place.startswith("file:") for place in places)

    def _search(self, condition: str) -> list[Any]:
        return list(self.client.search_runs([self.experiment], condition, max_results=50_000))

    def _create(self, name: str, tags: Mapping[str, str], settings: Mapping[str, Any]) -> str:
        from mlflow.entities import Param

        run = str(self.client.create_run(self.experiment, tags=dict(tags), run_name=name).info.run_id)
        self.client.log_batch(run, params=[Param(metric_key(key), value[:6000]) for key, value in _flat(settings)])
        return run

    def _log_figures(self, run: str, figures: list[Figure], changes: list[Change], step: int = 0) -> None:
        from mlflow.entities import Metric

        values = {figure.name: figure.value for figure in figures} | {f"gain/{c.name}": c.gain for c in changes}
        now = int(time.time() * 1000)
        metrics = [Metric(metric_key(key), value, now, step) for key, value in values.items() if value is not None]
        self.client.log_batch(run, metrics=metrics)


@in_recorder
def _experiment(home: Home) -> str:
    client = connect(home)
    with talking(home, "start a run in"), exclusively(home):
        if found := client.get_experiment_by_name(EXPERIMENT):
            if found.lifecycle_stage == "deleted":
                client.restore_experiment(found.experiment_id)
            return str(found.experiment_id)
        # A server has its own place for artifacts. A database would put them below the working folder.
        place = home.root / ARTIFACTS
        uri = place.as_uri()
        return str(client.create_experiment(EXPERIMENT, None if is_served(home) else uri))


def _flat(settings: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, list) and value and isinstance(value[0], Mapping):
            value = dict(enumerate(value))
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value if isinstance(value, str) else json.dumps(value)
