"""What a sweep's trials come to on select: which meet the rules, which are on the front, and which is chosen."""

from collections.abc import Mapping, Sequence

import numpy as np

from unskew.jobs.spec import SweepJob
from unskew.metrics.pareto import dominated, hypervolume
from unskew.result import Figure, FrontPoint, Trial

LEAST_REACH = 0.05
"""The hypervolume's corner is twice as far from each ideal as the untouched baseline, and at least this far."""

Untouched = Mapping[str, Sequence[Figure]]
"""Each base's figures, by its label. The first is the baseline."""


def shortfall(
    job: SweepJob, figures: Sequence[Figure], baseline: Sequence[Figure], same_index: bool | None = None
) -> float:
    """By how much the rules are missed, in all. 0 if every one is met. By default only the baseline keeps the index."""
    same_index = figures is baseline if same_index is None else same_index
    new, old = ({figure.name: figure for figure in side} for side in (figures, baseline))
    return sum(
        rule.shortfall(new[rule.figure], old[rule.figure]) if rule.on_figure else not same_index for rule in job.rules
    )


def choose(trials: Sequence[Trial], goals: Sequence[str]) -> Trial | None:
    """The best first objective among the trials that meet the rules. Later objectives break ties."""
    feasible = (trial for trial in trials if trial.state == "done" and trial.feasible)
    return min(feasible, key=lambda trial: distances(trial.figures, goals), default=None)


def finalists(trials: Sequence[Trial], job: SweepJob) -> list[Trial]:
    """Each method's own choice. One that never meets the rules is shown at its best first objective."""
    done = [[t for t in trials if t.method == method.id and t.state == "done"] for method in job.methods]
    return [choose(own, job.goals) or min(own, key=lambda t: distances(t.figures, job.goals)) for own in done if own]


def front(job: SweepJob, trials: Sequence[Trial], untouched: Untouched) -> list[FrontPoint]:
    """The untouched models, and the trials that neither they nor another trial dominate."""
    points: list[tuple[int | None, Sequence[Figure]]] = [(None, figures) for figures in untouched.values()]
    points += [(trial.number, trial.figures) for trial in trials if trial.state == "done"]
    feasible = {trial.number for trial in trials if trial.feasible}
    beaten = dominated([distances(figures, job.goals) for _, figures in points])
    return [
        FrontPoint(
            model=figures[0].model,
            trial=number,
            objectives={goal: figure.value for goal in job.goals for figure in figures if figure.name == goal},
            dominated=bool(is_beaten),
            feasible=number in feasible or (number is None and not shortfall(job, figures, points[0][1])),
        )
        for (number, figures), is_beaten in zip(points, beaten, strict=True)
        if number is None or not is_beaten
    ]


def progress(job: SweepJob, trials: Sequence[Trial], untouched: Untouched) -> list[float]:
    """The hypervolume of all that meets the rules, after no trial, one trial and so on, as a share of its box."""
    baseline = next(iter(untouched.values()))
    corner = np.maximum(2 * np.nan_to_num(distances(baseline, job.goals), posinf=0), LEAST_REACH)
    costs = [distances(own, job.goals) / corner for own in untouched.values() if not shortfall(job, own, baseline)]
    volumes = [hypervolume(costs)]
    for trial in trials:
        if trial.feasible:
            costs.append(distances(trial.figures, job.goals) / corner)
        volumes.append(hypervolume(costs) if trial.feasible else volumes[-1])
    return volumes


def distances(figures: Sequence[Figure], goals: Sequence[str]) -> list[float]:
    by_name = {figure.name: figure for figure in figures}
    return [by_name[goal].distance for goal in goals]
