"""One entry of a job's `methods`: a method, and those that `then` stacks on it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from pydantic import ValidationInfo

from unskew.compute import Compute
from unskew.data.catalog import Catalog
from unskew.data.seen import Exposure
from unskew.errors import InputError
from unskew.methods import METHODS
from unskew.methods.base import Method
from unskew.models.model import Model
from unskew.models.patches.kinds import OutputPatch, Parity, Patch
from unskew.settings import kind_of, validate

MOST_STEPS = 8


@dataclass(frozen=True)
class Variant:
    steps: tuple[Method, ...]
    """Each is fitted on the model that those before it made."""

    @classmethod
    def parse(cls, given: Any, info: ValidationInfo) -> "Variant":
        return cls(tuple(parse_step(step, place, info) for place, step in enumerate(unstacked(given))))

    @property
    def name(self) -> str:
        return self.steps[0].name

    @property
    def id(self) -> str:
        return self.steps[0].id

    def renamed(self, name: str) -> "Variant":
        return Variant(tuple(step.renamed(name + ".then" * place) for place, step in enumerate(self.steps)))

    @property
    def companions(self) -> list["Variant"]:
        """The same, with one of its controls in the place of the first step that has any."""
        for place, step in enumerate(self.steps):
            if found := step.companions:
                before, after = self.steps[:place], self.steps[place + 1 :]
                return [Variant((*before, own, *after)).renamed(f"{self.id}-{name}") for name, own in found.items()]
        return []

    def require_fit(self, model: Model) -> None:
        on_output = any(isinstance(patch, OutputPatch) for patch in model.patches)
        for step in self.steps:
            step.require_fit(model)
            if step.trains and on_output:
                raise InputError(f"{step.id}: {step.name} trains, so it must come before every closed-form method")
            on_output |= not step.trains

    def make(self, base: Model, catalog: Catalog, compute: Callable[[Model], Compute]) -> list[Patch]:
        patches: list[Patch] = []
        for step in self.steps:
            step.require_fit(model := base.patched(self.id, patches, Exposure()))
            patches.append(step.prepare(catalog).make(compute(model)))
        return patches

    def exposure(self, catalog: Catalog) -> Exposure:
        return reduce(Exposure.__or__, (step.prepare(catalog).exposure for step in self.steps))

    def as_json(self) -> dict[str, Any]:
        return stacked([step.model_dump(mode="json") for step in self.steps])


def unstacked(given: Any) -> list[Any]:
    """`then` holds one method, which may have its own `then`, or a list of them."""
    steps, waiting = [], [given]
    while waiting:
        step = waiting.pop(0)
        if isinstance(step, Mapping):
            after, step = step.get("then") or [], {key: value for key, value in step.items() if key != "then"}
            waiting[:0] = after if isinstance(after, list) else [after]
        steps.append(step)
        if len(steps) > MOST_STEPS:
            raise ValueError(f"at most {MOST_STEPS} methods can be stacked")
    return steps


def stacked(steps: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {**steps[0], "then": stacked(steps[1:])} if steps[1:] else dict(steps[0])


def parse_step(given: Any, place: int, info: ValidationInfo) -> Method:
    kind = kind_of(given, METHODS)
    if not place:
        return kind.model_validate(given, context=info.context)
    return validate(kind, given, ".".join(["then"] * place), info.context)


def fit_notes(label: str, patches: Sequence[Patch]) -> list[str]:
    """What a reader should know about how these came to be."""
    notes = []
    if any(isinstance(patch, Parity) for patch in patches[:-1]):
        notes.append(f"{label}: what follows rank parity undoes part of its balance, so it does best as the last step.")
    for fit in (patch.origin.get("fit", {}) for patch in patches):
        notes += [f"{label}: {note}." for note in fit.get("notes", ())]
        if fit.get("stopped"):
            notes.append(f"{label} kept step {fit['steps']} and stopped: {fit['stopped']}.")
    return notes
