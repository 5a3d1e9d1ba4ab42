"""The Optuna study behind a sweep. It holds every finished trial's record, and so is what a sweep resumes from."""

import json
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import optuna
from optuna.distributions import CategoricalDistribution
from optuna.trial import TrialState

from unskew.benchmarks.figures import Metric
from unskew.errors import InputError, JobError, advice_if_full, cause_of, without_secrets
from unskew.methods.search_space import Choices, Range
from unskew.result import Trial
from unskew.storage.reading import require_format
from unskew.storage.s3 import require_right_to_write

STUDY_FORMAT = 1
LARGEST_GRID = 16
"""A space of up to this many points is tried point by point, and not sampled."""
RANDOM_TRIALS = 5
"""The sampler draws at random until this many trials have finished."""

Params = dict[str, Any]
"""A trial's parameters as Optuna stores them: `method`, `base` and `METHOD/SETTING`. A choice is JSON text."""


@dataclass(frozen=True)
class Space:
    """One method's ranges, by the name of the setting."""

    ranges: Mapping[str, Range]
    integers: frozenset[str]
    """The settings that take whole numbers."""
    defaults: Mapping[str, Any]


@dataclass(frozen=True)
class Proposal:
    """What one trial should try."""

    number: int
    method: str
    settings: dict[str, Any]
    base: str | None = None
    """The label of the model to change, where the sweep has several."""

    def failed(self, error: str) -> Trial:
        return Trial(**vars(self), state="failed", error=error)


class _Turn(NamedTuple):
    """The next trial of one pair of a method and a base."""

    grid_is_exhausted: bool
    trials_so_far: int
    params: Params


@contextmanager
def _database_errors() -> Iterator[None]:
    require_right_to_write()
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # from Optuna, SQLAlchemy or the database's driver
        cause = without_secrets(cause_of(error.__cause__ or error))
        advice = "; install unskew's `cluster` extra" if isinstance(error, ImportError) else advice_if_full(cause)
        raise JobError(f"cannot use the study's database ({cause}){advice or '; see UNSKEW_OPTUNA_URI'}") from None


class Study:
    """It proposes trials that minimise each objective's distance from fair.

    Each pair of a method and a base takes its turn, so that they are compared after equal effort. A proposal depends
    only on the seed, its number and the trials before it, so a sweep that is stopped and resumed tries the same ones.
    """

    @_database_errors()
    def __init__(
        self,
        database: str,
        name: str,
        spaces: Mapping[str, Space],
        objectives: Mapping[str, Metric],
        seed: int,
        bases: Sequence[str] = (),
    ) -> None:
        """`spaces` is by method id, `objectives` is by figure name, and `bases` has the models' labels."""
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._spaces = dict(spaces)
        self._objectives = objectives
        self._seed = seed
        self._bases = list(bases) if len(bases) > 1 else []
        self._running: dict[int, optuna.Trial] = {}
        self._current_choices: dict[tuple[str, str], Any] = {}
        """By a parameter's name and a choice as it is stored, the choice that it now stands for."""
        self._study = optuna.create_study(
            storage=optuna.storages.RDBStorage(database, {"pool_pre_ping": True}),
            study_name=name,
            directions=["minimize"] * len(objectives),
            load_if_exists=True,
        )
        if "format" not in self._study.user_attrs:
            self._study.set_user_attr("format", STUDY_FORMAT)
        require_format(self._study.user_attrs["format"], STUDY_FORMAT, f"the study {name}")
        self._keep_stored_choices()
        self._recover()
        self._records = list(self._stored_records())

    @property
    def trials(self) -> list[Trial]:
        """The finished trials, whether done or failed."""
        return sorted(self._records, key=lambda trial: trial.number)

    @property
    def running(self) -> int:
        return len(self._running)

    @_database_errors()
    def ask(self) -> Proposal:
        """A proposal takes the lowest free number, so that a trial which was cut short gets its number back."""
        taken = {trial.number for trial in self.trials} | set(self._running)
        number = min(set(range(len(taken) + 1)) - taken)
        if not self._study.get_trials(deepcopy=False, states=[TrialState.WAITING]):
            self._study.enqueue_trial(self._next_turn())
        seed = (self._seed + 7919 * number) % 2**32
        self._study.sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)

        trial = self._study.ask()
        self._running[number] = trial
        if self._bases:
            trial.suggest_categorical("base", self._bases)
        method = str(trial.suggest_categorical("method", list(self._spaces)))
        settings = _suggest_settings(trial, method, self._spaces[method])
        return Proposal(number, method, self._current_settings(trial.params, settings), self._base(trial.params))

    @_database_errors()
    def tell(self, record: Trial) -> None:
        trial = self._running.pop(record.number)
        if record.state == "done":
            trial.set_constraint("rules", record.shortfall)
        trial.set_user_attr("record", record.model_dump(mode="json"))
        self._records.append(record)
        self._finish(trial.number, record)

    def _finish(self, optuna_number: int, record: Trial) -> None:
        if record.state == "failed":
            self._study.tell(optuna_number, state=TrialState.FAIL)
            return
        figures = {figure.name: figure for figure in record.figures}
        distances = [metric.distance_from_fair(figures[name]) for name, metric in self._objectives.items()]
        self._study.tell(optuna_number, distances)

    def _stored_records(self) -> Iterator[Trial]:
        for trial in self._study.get_trials(deepcopy=False):
            if record := trial.user_attrs.get("record"):
                settings = self._current_settings(trial.params, record["settings"])
                yield Trial.model_validate(record | {"settings": settings, "base": self._base(trial.params)})

    def _keep_stored_choices(self) -> None:
        """Optuna lets no choice change, but one that is a path does when the home moves.

        The study goes on with the choices that it has stored. Each stands for the one that is now in its position.
        """
        stored = {}
        for trial in self._study.get_trials(deepcopy=False):
            for name, distribution in trial.distributions.items():
                if isinstance(distribution, CategoricalDistribution):
                    stored[name] = [str(choice) for choice in distribution.choices]

        if "base" in stored:
            self._match_choices("base", stored["base"], self._bases)
            self._bases = stored["base"]
        for method, space in self._spaces.items():
            ranges = dict(space.ranges)
            for key, span in space.ranges.items():
                name = _param_name(method, key)
                if isinstance(span, Choices) and name in stored:
                    self._match_choices(name, stored[name], json.loads(json.dumps(span.choices)))
                    ranges[key] = Choices(choices=tuple(map(json.loads, stored[name])))
            self._spaces[method] = replace(space, ranges=ranges)

    def _match_choices(self, name: str, stored: Sequence[str], current: Sequence[Any]) -> None:
        for stored_choice, current_choice in zip(stored, current, strict=True):
            self._current_choices[name, stored_choice] = current_choice

    def _base(self, params: Params) -> str | None:
        if "base" not in params:
            return None
        return str(self._current_choices.get(("base", params["base"]), params["base"]))

    def _current_settings(self, params: Params, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Replaces each stored choice among a trial's settings with the one that it now stands for."""
        current = {}
        for key, value in settings.items():
            name = _param_name(params["method"], key)
            current[key] = self._current_choices.get((name, params[name]), value)
        return current

    def _recover(self) -> None:
        """A trial that a kill cut short is queued again with its settings, so that it resumes from its checkpoint."""
        for trial in self._study.get_trials(states=[TrialState.RUNNING]):
            if record := trial.user_attrs.get("record"):
                self._finish(trial.number, Trial.model_validate(record))
            else:
                self._study.tell(trial.number, state=TrialState.FAIL)
                if self._is_complete(trial.params):
                    self._study.enqueue_trial(trial.params)

    def _is_complete(self, params: Params) -> bool:
        """Whether all of a trial's settings had been drawn. If not, it never began, and is simply proposed again."""
        method = params.get("method", "")
        return method in self._spaces and all(_param_name(method, key) in params for key in self._spaces[method].ranges)

    def _next_turn(self) -> Params:
        """Gives the parameters that are fixed for the next trial. The sampler draws the others.

        The turn goes to the pair with the fewest trials, among those that still have something new to try.
        """
        running = {trial.number for trial in self._running.values()}
        trials = self._study.get_trials(deepcopy=False)
        tried = [trial.params for trial in trials if trial.number in running or "record" in trial.user_attrs]
        pairs = [{"method": method} for method in self._spaces]
        if self._bases:
            pairs = [pair | {"base": base} for base, pair in product(self._bases, pairs)]
        turns = [self._turn_of(pair, [params for params in tried if _includes(params, pair)]) for pair in pairs]
        return min(turns, key=lambda turn: (turn.grid_is_exhausted, turn.trials_so_far)).params

    def _turn_of(self, pair: Params, tried: Sequence[Params]) -> _Turn:
        """`tried` has the parameters of this pair's trials."""
        method = pair["method"]
        space = self._spaces[method]
        grid = _grid(method, space, self._seed)
        untried = [point for point in grid if not any(_includes(params, point) for params in tried)]
        params = dict(pair)
        if untried:
            params |= min(untried, key=lambda point: _times_tried(point, tried))
        elif grid:
            params |= grid[len(tried) % len(grid)]
        if not tried:
            params |= _default_params(method, space)
        return _Turn(grid_is_exhausted=bool(grid) and not untried, trials_so_far=len(tried), params=params)


def _param_name(method: str, setting: str) -> str:
    """In Optuna one name cannot have two sets of choices, so each method has names of its own."""
    return f"{method}/{setting}"


def _includes(params: Params, part: Params) -> bool:
    return part.items() <= params.items()


def _times_tried(point: Params, tried: Sequence[Params]) -> int:
    """Counts the uses of each of the point's values. Taking the least used, a few trials cover every choice."""
    return sum(params.get(name) == value for params in tried for name, value in point.items())


def _suggest_settings(trial: optuna.Trial, method: str, space: Space) -> dict[str, Any]:
    settings = {}
    for key, span in space.ranges.items():
        name = _param_name(method, key)
        if isinstance(span, Choices):
            choice = trial.suggest_categorical(name, [json.dumps(choice) for choice in span.choices])
            settings[key] = json.loads(str(choice))
        elif key in space.integers:
            settings[key] = trial.suggest_int(name, int(span.low), int(span.high), log=span.log)
        else:
            settings[key] = trial.suggest_float(name, span.low, span.high, log=span.log)
    return settings


def _grid(method: str, space: Space, seed: int) -> list[Params]:
    """Lists every point of a small space in a seeded order, so that none is tried twice while others wait."""
    choices = {}
    for key, span in space.ranges.items():
        if not isinstance(span, Choices):
            return []
        choices[_param_name(method, key)] = [json.dumps(choice) for choice in span.choices]
    if math.prod(map(len, choices.values())) > LARGEST_GRID:
        return []
    points = [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
    return random.Random(seed).sample(points, len(points))


def _default_params(method: str, space: Space) -> Params:
    """A method's first trial has its default settings, as far as the ranges allow."""
    params: Params = {}
    for key, span in space.ranges.items():
        default = space.defaults.get(key)
        if isinstance(span, Choices):
            if default in span.choices:
                as_listed = span.choices[span.choices.index(default)]  # 1 equals 1.0, but their JSON differs
                params[_param_name(method, key)] = json.dumps(as_listed)
        elif default is not None and span.low <= default <= span.high:
            params[_param_name(method, key)] = default
    return params
