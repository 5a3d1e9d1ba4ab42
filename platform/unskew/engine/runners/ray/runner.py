"""The runner that lays each step out over a Ray cluster."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from unskew.compute import Fitted
from unskew.engine.backlog import Backlog
from unskew.engine.resources import Pool, Resources, plan_encoders, plan_training
from unskew.engine.runners.base import OnRows, OnStep, RunnerName, RunTrial, Search
from unskew.engine.runners.local import LocalRunner
from unskew.engine.runners.ray.cluster import Cluster, joined, release
from unskew.engine.training_run import Training
from unskew.result import Trial

if TYPE_CHECKING:
    from unskew.engine.study import Proposal

MOST_TRIAL_MEMORY = 4 * 2**30
"""A trial that asked for more than any node has would wait for ever."""


@dataclass(frozen=True)
class RayRunner:
    """Each step imports its part of Ray only after `cluster.start()`, which sets the variables that Ray reads then."""

    cluster: Cluster
    resources: Resources

    @property
    def name(self) -> RunnerName:
        return "ray"

    def require_room(self, fits: int) -> None:
        plan_training(self.cluster.start(), self.resources, fits)

    def encode(self, backlogs: Sequence[Backlog], on_rows: OnRows) -> None:
        pool = plan_encoders(self.cluster.start(), self.resources)
        from unskew.engine.runners.ray.encode import encode_on_ray

        with self.cluster.using(pool, 1):
            encode_on_ray(backlogs, pool, on_rows, self.cluster.progress.say)

    def train(self, training: Training, on_step: OnStep) -> Fitted:
        pool, _ = plan_training(self.cluster.start(), self.resources)
        from unskew.engine.runners.ray.train import train_on_ray

        with self.cluster.using(pool, pool.size):
            return train_on_ray(training, pool, self.resources.fsdp, on_step)

    def search(self, search: Search) -> None:
        """Closed-form trials are quick, so by default they go in turn, and get the settings that they would locally."""
        in_turn = search.closed_form and not self.resources.concurrent_trials
        pool, at_once = plan_training(self.cluster.start(), self.resources, 1 if in_turn else search.count)
        mark = 1 + secrets.randbelow(2**24)  # other sweeps on the cluster have other marks
        pool = replace(pool, trials=at_once, mark=mark)
        memory = 0
        if joined() and search.trains and not pool.gpus:
            memory = min(3 * search.model_bytes, MOST_TRIAL_MEMORY)
        from unskew.engine.runners.ray.search import search_on_ray

        def on_trial(trial: Trial) -> None:
            release(pool.mark + trial.number)
            search.on_trial(trial)

        run_trial = _TrialOnRay(search.run_trial, pool, self.resources.fsdp)
        least_workers = pool.size if search.trains else 1
        with self.cluster.using(pool, least_workers):
            search_on_ray(replace(search, on_trial=on_trial), run_trial, at_once, memory, self.cluster.scratch)

    def close(self) -> None:
        self.cluster.close()


@dataclass(frozen=True)
class _TrialOnRay:
    """Runs one trial inside a Tune worker, on its share of the cluster."""

    run_trial: RunTrial
    pool: Pool
    fsdp: bool

    def __call__(self, proposal: "Proposal") -> Trial:
        pool = replace(self.pool, mark=self.pool.mark + proposal.number)
        release(pool.mark)  # an earlier try may have died
        return self.run_trial(proposal, _TrialShare(pool, self.fsdp))


@dataclass(frozen=True)
class _TrialShare:
    """The runner that one trial gets. The trial's process holds no GPU, so it encodes by itself only on CPUs."""

    pool: Pool
    fsdp: bool

    def encode(self, backlogs: Sequence[Backlog], on_rows: OnRows) -> None:
        if self.pool.gpus:
            from unskew.engine.runners.ray.encode import encode_on_ray

            encode_on_ray(backlogs, self.pool, on_rows, print)
        else:
            LocalRunner(gpus_per_encoder=0, threads=self.pool.size * self.pool.cpus).encode(backlogs, on_rows)

    def train(self, training: Training, on_step: OnStep) -> Fitted:
        from unskew.engine.runners.ray.train import train_on_ray

        return train_on_ray(training, self.pool, self.fsdp, on_step)
