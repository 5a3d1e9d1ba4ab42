"""The Optuna study behind a sweep. It holds every finished trial's record, and so is what a sweep resumes from."""

import json
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import optuna
from optuna.distributions import CategoricalDistribution
from optuna.trial import TrialState

from unskew.errors import InputError, JobError, advice_if_full, cause_of, without_secrets
from unskew.methods.search_space import Choices, Range
from unskew.result import Trial
from unskew.storage.files import require_format

STUDY_FORMAT = 1
LARGEST_GRID = 16
RANDOM_TRIALS = 5
"""The sampler draws at random until this many trials have finished."""


@dataclass(frozen=True)
class Space:
    """One method's ranges."""

    ranges: Mapping[str, Range]
    whole: frozenset[str]
    """The settings that take whole numbers."""
    defaults: Mapping[str, Any]


@dataclass(frozen=True)
class Proposal:
    number: int
    method: str
    settings: dict[str, Any]
    base: str | None = None

    def failed(self, error: str) -> Trial:
        return Trial(**vars(self), state="failed", error=error)


@contextmanager
def _talking() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # from Optuna, SQLAlchemy or the database's driver
        cause = without_secrets(cause_of(error.__cause__ or error))
        advice = "; install unskew's `cluster` extra" if isinstance(error, ImportError) else advice_if_full(cause)
        raise JobError(f"cannot use the study's database ({cause}){advice or '; see UNSKEW_OPTUNA_URI'}") from None


class Study:
    """Minimises each objective's distance from its ideal. `spaces` is by method id, and `bases` has the models' labels.

    Each pair of a method and a base takes its turn, so that they are compared after equal effort. A proposal depends
    only on the seed, its number and the trials before it, so a sweep that is stopped and resumed tries the same ones.
    """

    @_talking()
    def __init__(
        self,
        database: str,
        name: str,
        spaces: Mapping[str, Space],
        objectives: Sequence[str],
        seed: int,
        bases: Sequence[str] = (),
        over_chance: Sequence[str] = (),
    ) -> None:
        """For the objectives in `over_chance`, it minimises the excess over chance."""
        self._over_chance = over_chance
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._spaces, self._objectives, self._seed = spaces, objectives, seed
        self._bases = list(bases) if len(bases) > 1 else []
        self._open: dict[int, optuna.Trial] = {}
        self._study = optuna.create_study(
            storage=optuna.storages.RDBStorage(database, {"pool_pre_ping": True}),
            study_name=name,
            directions=["minimize"] * len(objectives),
            load_if_exists=True,
        )
        if "format" not in self._study.user_attrs:
            self._study.set_user_attr("format", STUDY_FORMAT)
        require_format(self._study.user_attrs["format"], STUDY_FORMAT, f"the study {name}")
        self._renamed: dict[tuple[str, str], Any] = {}
        self._keep_stored_choices()
        self._recover()
        self._records = [
            Trial.model_validate(record | self._as_named_now(trial.params, record["settings"]))
            for trial in self._study.get_trials(deepcopy=False)
            if (record := trial.user_attrs.get("record"))
        ]

    @property
    def trials(self) -> list[Trial]:
        return sorted(self._records, key=lambda trial: trial.number)

    @property
    def running(self) -> int:
        return len(self._open)

    @_talking()
    def ask(self) -> Proposal:
        taken = {trial.number for trial in self.trials} | set(self._open)
        number = min(set(range(len(taken) + 1)) - taken)
        if not self._study.get_trials(deepcopy=False, states=[TrialState.WAITING]):
            self._study.enqueue_trial(self._next_turn())
        self._study.sampler = optuna.samplers.TPESampler(
            seed=(self._seed + 7919 * number) % 2**32, n_startup_trials=RANDOM_TRIALS
        )
        trial = self._open[number] = self._study.ask()
        if self._bases:
            trial.suggest_categorical("base", self._bases)
        method = str(trial.suggest_categorical("method", list(self._spaces)))
        space, settings = self._spaces[method], dict[str, Any]()
        for key, span in space.ranges.items():
            name = f"{method}/{key}"  # one name cannot have two sets of choices
            if isinstance(span, Choices):
                settings[key] = json.loads(str(trial.suggest_categorical(name, [json.dumps(c) for c in span.choices])))
            elif key in space.whole:
                settings[key] = trial.suggest_int(name, int(span.low), int(span.high), log=span.log)
            else:
                settings[key] = trial.suggest_float(name, span.low, span.high, log=span.log)
        return Proposal(number, method, **self._as_named_now(trial.params, settings))

    @_talking()
    def tell(self, record: Trial) -> None:
        trial = self._open.pop(record.number)
        if record.state == "done":
            trial.set_constraint("rules", record.shortfall)
        trial.set_user_attr("record", record.model_dump(mode="json"))
        self._records.append(record)
        self._finish(trial.number, record)

    def _keep_stored_choices(self) -> None:
        """Optuna lets no choice change, but one that is a path does when the home moves.

        The study goes on with the names that it has stored. Each stands for the choice that is now in its place.
        """
        stored = {
            name: list(map(str, distribution.choices))
            for trial in self._study.get_trials(deepcopy=False)
            for name, distribution in trial.distributions.items()
            if isinstance(distribution, CategoricalDistribution)
        }
        if "base" in stored:
            self._renamed |= {("base", old): new for old, new in zip(stored["base"], self._bases, strict=True)}
            self._bases = stored["base"]
        spaces = {}
        for method, space in self._spaces.items():
            ranges = dict(space.ranges)
            for key, span in space.ranges.items():
                name = f"{method}/{key}"
                if isinstance(span, Choices) and name in stored:
                    current = json.loads(json.dumps(span.choices))
                    self._renamed |= {(name, old): new for old, new in zip(stored[name], current, strict=True)}
                    ranges[key] = Choices(choices=tuple(map(json.loads, stored[name])))
            spaces[method] = replace(space, ranges=ranges)
        self._spaces = spaces

    def _as_named_now(self, params: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
        """The `base` and `settings` of the trial with these of Optuna's `params`."""
        current = {name: self._renamed[name, value] for name, value in params.items() if (name, value) in self._renamed}
        return {
            "base": current.get("base", params.get("base")),
            "settings": {key: current.get(f"{params['method']}/{key}", value) for key, value in settings.items()},
        }

    def _finish(self, number: int, record: Trial) -> None:
        if record.state == "failed":
            self._study.tell(number, state=TrialState.FAIL)
        else:
            distances = {figure.name: figure.distance for figure in record.figures}
            distances |= {figure.name: figure.excess for figure in record.figures if figure.name in self._over_chance}
            self._study.tell(number, [distances[name] for name in self._objectives])

    def _recover(self) -> None:
        """A trial that a kill cut short is queued again with its settings, so that it resumes from its checkpoint."""
        for trial in self._study.get_trials(states=[TrialState.RUNNING]):
            if record := trial.user_attrs.get("record"):
                self._finish(trial.number, Trial.model_validate(record))
            else:
                self._study.tell(trial.number, state=TrialState.FAIL)
                if self._is_whole(trial.params):
                    self._study.enqueue_trial(trial.params)

    def _is_whole(self, params: Mapping[str, Any]) -> bool:
        """Whether all of a trial's settings had been drawn. If not, it never began, and is simply proposed again."""
        method = params.get("method", "")
        return method in self._spaces and all(f"{method}/{key}" in params for key in self._spaces[method].ranges)

    def _next_turn(self) -> dict[str, Any]:
        """The settings that the next trial is given. The sampler draws the others."""
        running = {trial.number for trial in self._open.values()}
        every = self._study.get_trials(deepcopy=False)
        tried = [trial.params for trial in every if trial.number in running or "record" in trial.user_attrs]
        turns = []
        for base, method in product([{"base": label} for label in self._bases] or [{}], self._spaces):
            arm = {"method": method, **base}
            own = [params for params in tried if arm.items() <= params.items()]
            grid = self._grid(method)
            untried = [point for point in grid if not any(point.items() <= params.items() for params in own)]
            fixed = untried[0] if untried else grid[len(own) % len(grid)] if grid else {}
            turns.append((bool(grid) and not untried, len(own), arm | fixed | ({} if own else self._defaults(method))))
        return min(turns, key=lambda turn: turn[:2])[2]

    def _grid(self, method: str) -> list[dict[str, str]]:
        """Every point of a space that has few, in a seeded order, so that none is tried twice while others wait."""
        ranges = self._spaces[method].ranges
        choices = {f"{method}/{key}": span.choices for key, span in ranges.items() if isinstance(span, Choices)}
        if len(choices) < len(ranges) or math.prod(map(len, choices.values())) > LARGEST_GRID:
            return []
        points = [dict(zip(choices, map(json.dumps, values), strict=True)) for values in product(*choices.values())]
        return random.Random(self._seed).sample(points, len(points))

    def _defaults(self, method: str) -> dict[str, Any]:
        """A method's first trial has its default settings, as far as the ranges allow."""
        space, params = self._spaces[method], {"method": method}
        for key, span in space.ranges.items():
            value = space.defaults.get(key)
            if isinstance(span, Choices):
                if value in span.choices:
                    params[f"{method}/{key}"] = json.dumps(span.choices[span.choices.index(value)])
            elif value is not None and span.low <= value <= span.high:
                params[f"{method}/{key}"] = value
        return params
