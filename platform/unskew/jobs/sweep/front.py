"""The trade-off that a sweep's trials show on select: the Pareto front, and how its hypervolume grew."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unskew.jobs.sweep.choice import Criteria
from unskew.metrics.arrays import Floats
from unskew.metrics.pareto import dominated, hypervolume
from unskew.result import Figure, FrontPoint, Trial

MIN_CORNER = 0.05
"""The hypervolume's corner is twice as far from each ideal as the untouched baseline, and at least this far."""


class Untouched(NamedTuple):
    """A base model with no patch of the sweep's, as measured on select. The first is the baseline."""

    label: str
    figures: Sequence[Figure]
    feasible: bool


def front(criteria: Criteria, trials: Sequence[Trial], untouched: Sequence[Untouched]) -> list[FrontPoint]:
    """Lists the untouched models, and the trials that neither they nor another trial dominate."""
    finished = [trial for trial in trials if trial.state == "done"]
    points: list[Untouched | Trial] = [*untouched, *finished]
    domination = dominated([criteria.distances(point.figures) for point in points])
    listed = []
    for point, is_dominated in zip(points, domination, strict=True):
        values = {figure.name: figure.value for figure in point.figures}
        if isinstance(point, Untouched) or not is_dominated:
            listed.append(
                FrontPoint(
                    model=point.figures[0].model,
                    trial=point.number if isinstance(point, Trial) else None,
                    objectives={goal: values[goal] for goal in criteria.goals},
                    dominated=bool(is_dominated),
                    feasible=point.feasible,
                )
            )
    return listed


def hypervolumes(criteria: Criteria, trials: Sequence[Trial], untouched: Sequence[Untouched]) -> list[float]:
    """Gives the hypervolume of all that meets the rules, after no trial, one trial and so on, as a share of its box."""
    baseline_distances = np.nan_to_num(criteria.distances(untouched[0].figures), posinf=0)
    corner = np.maximum(2 * baseline_distances, MIN_CORNER)

    def point_in_box(figures: Sequence[Figure]) -> Floats:
        return np.asarray(np.maximum(criteria.distances(figures), 0) / corner)

    points = [point_in_box(base.figures) for base in untouched if base.feasible]
    volume = hypervolume(points)
    volumes = [volume]
    for trial in trials:
        if trial.feasible:
            points.append(point_in_box(trial.figures))
            volume = hypervolume(points)
        volumes.append(volume)
    return volumes
