"""A sweep's trials on Ray Tune, proposed by the Optuna study.

Ray's OptunaSearch is not used: it only warns when Optuna rejects a result, has lost its state on restore, and pickles
its storage URL. This searcher has no state to save.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.search import Searcher

from unskew.engine.resources import SLIVER
from unskew.engine.runners.base import Search
from unskew.engine.runners.ray.failures import LostWorkerError, as_job_error
from unskew.engine.study import Proposal
from unskew.errors import JobError, StorageError
from unskew.result import Trial

DRIVER_MEMORY = 100 * 2**20
"""A trial's driver reserves this and a sliver of a CPU. If it held a whole one, its training might get none."""
RETRIES = 2
"""How often a trial runs again after its process or node died."""


class _StudySearcher(Searcher):  # type: ignore[misc]
    """Gives Tune the study's proposals, and gives the study each trial's record."""

    def __init__(self, search: Search) -> None:
        super().__init__()
        self._search = search
        self._running: dict[str, Proposal] = {}
        self._dead_nodes_at_start = _dead_nodes()
        self.error: JobError | None = None
        """What stopped the search. The trials that it cut short are not on record, and so run again next time."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def suggest(self, trial_id: str) -> Any:
        with self._keeping_error():
            if not self.error:
                proposal = self._search.study.ask()
                self._running[trial_id] = proposal
                self._search.on_start()
                return {"proposal": proposal}
        return Searcher.FINISHED

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        proposal = self._running.pop(trial_id)
        with self._keeping_error():
            record = self._record_of(proposal, result or {}, error)
            self._search.study.tell(record)
            self._search.on_trial(record)

    def _record_of(self, proposal: Proposal, result: dict[str, Any], crashed: bool) -> Trial:
        """Reads what `_trial` returned. An outage or a lost node is no fault of the trial, and stops the search."""
        if "outage" in result:
            raise StorageError(result["outage"])
        if "record" in result and not crashed:
            return Trial.model_validate_json(result["record"])
        if _dead_nodes() > self._dead_nodes_at_start:
            raise JobError(f"trial {proposal.number} kept losing its nodes; run the job again")
        return proposal.failed("its process died, perhaps for lack of memory")

    @contextmanager
    def _keeping_error(self) -> Iterator[None]:
        """Keeps the first JobError for the caller, so that Tune ends in order once the running trials finish."""
        try:
            yield
        except JobError as error:
            self.error = self.error or error


def search_on_ray(
    search: Search, run_trial: Callable[[Proposal], Trial], at_once: int, memory: int, scratch: Path | None
) -> None:
    """Each trial reserves `memory` for its model, which spreads them out and makes an autoscaler add nodes."""
    reserved = {"CPU": SLIVER, "memory": DRIVER_MEMORY + memory}
    searcher = _StudySearcher(search)
    trainable = tune.with_resources(tune.with_parameters(_trial, run_trial=run_trial), reserved)
    with tempfile.TemporaryDirectory(prefix="unskew-tune-", dir=scratch, ignore_cleanup_errors=True) as folder:
        tune.Tuner(
            trainable,
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                num_samples=search.count,
                max_concurrent_trials=at_once,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: str(trial.trial_id),
            ),
            run_config=tune.RunConfig(storage_path=folder, verbose=0, failure_config=tune.FailureConfig(RETRIES)),
        ).fit()
    if searcher.error:
        raise searcher.error


def _trial(config: dict[str, Any], run_trial: Callable[[Proposal], Trial]) -> dict[str, str]:
    """Runs on a Tune worker. It returns the `record` as JSON, or else reports an `outage` or a `lost` worker."""
    proposal = config["proposal"]
    try:
        record = run_trial(proposal)
    except Exception as error:  # one bad trial stays on record, and the others go on
        failure = error if isinstance(error, JobError) else as_job_error(error, "it")
        if isinstance(failure, StorageError):
            return {"outage": str(failure)}
        if isinstance(failure, LostWorkerError):
            return {"lost": ""}  # the searcher takes a result without a record for a death
        record = proposal.failed(str(failure))
    return {"record": record.model_dump_json()}


def _dead_nodes() -> int:
    return sum(not node["Alive"] for node in ray.nodes())
