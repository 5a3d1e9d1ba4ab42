"""The Optuna study behind a sweep. It holds every finished trial's record, and so is what a sweep resumes from."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import optuna
from optuna.trial import TrialState

from unskew.files import require_format
from unskew.methods.space import Choices, Range
from unskew.result import Trial

STUDY_FORMAT = 1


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


class Study:
    """Minimises each objective's distance from its ideal. `spaces` is by method id."""

    def __init__(
        self, database: Path, name: str, spaces: Mapping[str, Space], objectives: Sequence[str], seed: int
    ) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._spaces, self._objectives = spaces, objectives
        self._open: dict[int, optuna.Trial] = {}
        self._study = optuna.create_study(
            storage=f"sqlite:///{database}",
            study_name=name,
            directions=["minimize"] * len(objectives),
            load_if_exists=True,
        )
        if "format" not in self._study.user_attrs:
            for method in spaces:
                self._study.enqueue_trial(self._defaults(method))
            self._study.set_user_attr("format", STUDY_FORMAT)
        require_format(self._study.user_attrs["format"], STUDY_FORMAT, f"the study {name}")
        self._recover()
        # The same seed would propose the first trials all over again.
        self._study.sampler = optuna.samplers.TPESampler(
            seed=(seed + 7919 * len(self._study.trials)) % 2**32, n_startup_trials=5
        )

    @property
    def trials(self) -> list[Trial]:
        records = (trial.user_attrs.get("record") for trial in self._study.get_trials(deepcopy=False))
        return sorted((Trial.model_validate(record) for record in records if record), key=lambda trial: trial.number)

    def ask(self) -> Proposal:
        taken = {trial.number for trial in self.trials} | set(self._open)
        number = min(set(range(len(taken) + 1)) - taken)
        trial = self._open[number] = self._study.ask()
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
        return Proposal(number, method, settings)

    def tell(self, record: Trial) -> None:
        trial = self._open.pop(record.number)
        trial.set_user_attr("record", record.model_dump(mode="json"))
        self._finish(trial.number, record)

    def _finish(self, number: int, record: Trial) -> None:
        if record.state == "failed":
            self._study.tell(number, state=TrialState.FAIL)
        else:
            distances = {figure.name: figure.distance for figure in record.figures}
            self._study.tell(number, [distances[name] for name in self._objectives])

    def _recover(self) -> None:
        """A trial that a kill cut short is queued again with its settings, so that it resumes from its checkpoint."""
        for trial in self._study.get_trials(states=[TrialState.RUNNING]):
            if record := trial.user_attrs.get("record"):
                self._finish(trial.number, Trial.model_validate(record))
            else:
                self._study.enqueue_trial(trial.params)
                self._study.tell(trial.number, state=TrialState.FAIL)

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
