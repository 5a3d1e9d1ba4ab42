"""The trade-off that a sweep's trials show on select: the front, and how its hypervolume grew."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unskew.jobs.sweep.choice import Criteria
from unskew.metrics.pareto import dominated, hypervolume
from unskew.metrics.ranking import Floats
from unskew.result import Figure, FrontPoint, Trial

LEAST_REACH = 0.05
"""The hypervolume's corner is twice as far from each ideal as the untouched baseline, and at least this far."""


class Untouched(NamedTuple):
    """A base model on select. The first of a sweep's is the baseline."""

    label: str
    figures: Sequence[Figure]
    feasible: bool


def front(criteria: Criteria, trials: Sequence[Trial], untouched: Sequence[Untouched]) -> list[FrontPoint]:
    """The untouched models, and the trials that neither they nor another trial dominate."""
    points: list[Untouched | Trial] = [*untouched, *(trial for trial in trials if trial.state == "done")]
    beaten = dominated([criteria.distances(point.figures) for point in points])
    found = []
    for point, is_beaten in zip(points, beaten, strict=True):
        values = {figure.name: figure.value for figure in point.figures}
        if isinstance(point, Untouched) or not is_beaten:
            found.append(
                FrontPoint(
                    model=point.figures[0].model,
                    trial=point.number if isinstance(point, Trial) else None,
                    objectives={goal: values[goal] for goal in criteria.goals},
                    dominated=bool(is_beaten),
                    feasible=point.feasible,
                )
            )
    return found


def progress(criteria: Criteria, trials: Sequence[Trial], untouched: Sequence[Untouched]) -> list[float]:
    """The hypervolume of all that meets the rules, after no trial, one trial and so on, as a share of its box."""
    corner = np.maximum(2 * np.nan_to_num(criteria.distances(untouched[0].figures), posinf=0), LEAST_REACH)

    def place(figures: Sequence[Figure]) -> Floats:
        return np.asarray(np.maximum(criteria.distances(figures), 0) / corner)

    places = [place(base.figures) for base in untouched if base.feasible]
    volumes = [hypervolume(places)]
    for trial in trials:
        if trial.feasible:
            places.append(place(trial.figures))
        volumes.append(hypervolume(places) if trial.feasible else volumes[-1])
    return volumes
