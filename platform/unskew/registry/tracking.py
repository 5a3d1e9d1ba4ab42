"""Each job is an MLflow run, and each of a sweep's trials is a child of it. Only the driver logs."""

import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from unskew.registry.client import LONGEST_TAG, connect, mlflow_errors, mlflow_lock, uses_server
from unskew.registry.mlflow_process import in_recorder
from unskew.result import Change, Document, Figure, Trial
from unskew.storage.copies import on_disk
from unskew.storage.home import Home
from unskew.storage.moving import ARTIFACTS, EXPERIMENT
from unskew.storage.paths import Place

_TRIAL_TAG = "unskew.trial"
_ESTIMATED_TAG = "unskew.estimated"
_LONGEST_KEY = 240
_LONGEST_PARAM = 6000
_LARGEST_STEP = 2**63 - 1


def metric_key(name: str) -> str:
    """Writes a figure's name in the few characters that MLflow allows. It checks names as paths, so `..` goes too."""
    legal = re.sub(r"[^\w/. -]", "_", name.replace("@", "_at_").replace("*", "_x_"))
    return "/".join(part if part.strip(".") else "_" for part in legal.split("/"))[:_LONGEST_KEY]


class Run:
    """The MLflow run of one job. It holds only ids, so that it can be sent to the recorder."""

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
        with mlflow_errors(self.home, "log a trial to"):
            tags = {"mlflow.parentRunId": self.id, _TRIAL_TAG: str(trial.number), "unskew.error": trial.error or ""}
            child = self._create(f"trial-{trial.number}", tags, {"method": trial.method, **trial.settings})
            self._log_figures(child, trial.figures, [])
            self.client.set_terminated(child, "FINISHED" if trial.state == "done" else "FAILED")

    @in_recorder
    def logged_trials(self) -> set[int]:
        with mlflow_errors(self.home, "read trials from"):
            children = self._search(f"tags.`mlflow.parentRunId` = '{self.id}'")
        return {int(child.data.tags[_TRIAL_TAG]) for child in children if _TRIAL_TAG in child.data.tags}

    def log_result(self, document: Document) -> None:
        """Logs each model's figures at a step of its own. MLflow shows those of the highest step as the run's."""
        self._log_models(_steps(document), document.figures, document.changes)

    @in_recorder
    def log_files(self, files: Sequence[Place]) -> None:
        from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

        with mlflow_errors(self.home, "log the result to"):
            artifact_uri = self.client.get_run(self.id).info.artifact_uri
        for file in files:
            with on_disk(file) as local, mlflow_errors(self.home, "log the result to"):
                # MLflow's client remembers a run's location by its id, which the run keeps in a copy of the home.
                if artifact_uri.startswith("file:"):
                    LocalArtifactRepository(artifact_uri).log_artifact(str(local))
                else:
                    self.client.log_artifact(self.id, str(local))

    @in_recorder
    def end(self, status: str) -> None:
        with mlflow_errors(self.home, "end the run in"):
            self.client.set_terminated(self.id, status)

    @in_recorder
    def _start(self, name: str, kind: str, job: Mapping[str, Any], resume: str | None) -> str:
        with mlflow_errors(self.home, "start a run in"):
            if resume and self._can_resume(resume):
                self.client.update_run(resume, status="RUNNING")
                return resume
            return self._create(name, {"unskew.kind": kind}, job)

    @in_recorder
    def _log_models(self, steps: dict[str, int], figures: list[Figure], changes: list[Change]) -> None:
        with mlflow_errors(self.home, "log the result to"):
            self.client.set_tag(self.id, "unskew.models", json.dumps(list(steps))[:LONGEST_TAG])
            self.client.set_tag(self.id, "unskew.steps", json.dumps(list(steps.values()))[:LONGEST_TAG])
            for model, step in steps.items():
                model_figures = [figure for figure in figures if figure.model == model]
                model_changes = [change for change in changes if change.model == model]
                self._log_figures(self.id, model_figures, model_changes, step)

    def _can_resume(self, run_id: str) -> bool:
        """A run whose files stayed in the folder that this home was copied from must not be written to."""
        location = self.client.get_experiment(self.experiment).artifact_location
        uris = [run.info.artifact_uri for run in self._search(f"attributes.run_id = '{run_id}'")]
        return any(uri.startswith(location) or not uri.startswith("file:") for uri in uris)

    def _search(self, condition: str) -> list[Any]:
        return list(self.client.search_runs([self.experiment], condition, max_results=50_000))

    def _create(self, name: str, tags: Mapping[str, str], settings: Mapping[str, Any]) -> str:
        from mlflow.entities import Param

        run_id = str(self.client.create_run(self.experiment, tags=dict(tags), run_name=name).info.run_id)
        params = [Param(metric_key(key), value[:_LONGEST_PARAM]) for key, value in _flattened(settings)]
        self.client.log_batch(run_id, params=params)
        return run_id

    def _log_figures(self, run_id: str, figures: list[Figure], changes: list[Change], step: int = 0) -> None:
        from mlflow.entities import Metric

        values = {figure.name: figure.value for figure in figures}
        values |= {f"gain/{change.name}": change.gain for change in changes}
        now = int(time.time() * 1000)
        metrics = [Metric(metric_key(key), value, now, step) for key, value in values.items() if value is not None]
        self.client.log_batch(run_id, metrics=metrics)
        if any(figure.estimated for figure in figures):
            self.client.set_tag(run_id, _ESTIMATED_TAG, "true")


@in_recorder
def _experiment(home: Home) -> str:
    """Gives the id of unskew's experiment, which it creates or restores if need be."""
    client = connect(home)
    with mlflow_errors(home, "start a run in"), mlflow_lock(home):
        if experiment := client.get_experiment_by_name(EXPERIMENT):
            if experiment.lifecycle_stage == "deleted":
                client.restore_experiment(experiment.experiment_id)
            return str(experiment.experiment_id)
        # A server has its own place for artifacts. A database would put them below the working folder.
        location = None if uses_server(home) else (home.root / ARTIFACTS).as_uri()
        return str(client.create_experiment(EXPERIMENT, location))


def _steps(document: Document) -> dict[str, int]:
    """Gives each model's training step, if the job is an audit of checkpoints. A baseline with no step counts as 0.

    Where that would not tell the models apart, as with the checkpoints of two runs, it gives their positions.
    """
    steps = {label: model.get("step") for label, model in document.models.items()}
    steps[document.baseline] = steps[document.baseline] or 0
    usable = {label: step for label, step in steps.items() if step is not None and step <= _LARGEST_STEP}
    if document.kind == "audit" and len(set(usable.values())) == len(document.models):
        return usable
    return {label: position for position, label in enumerate(document.models)}


def _flattened(settings: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yields nested settings as text under dotted keys, such as `benchmarks.0.name`."""
    for key, value in settings.items():
        if isinstance(value, list) and value and isinstance(value[0], Mapping):
            value = dict(enumerate(value))
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value if isinstance(value, str) else json.dumps(value)
