"""One entry of a job's `methods`: a method, and those that `then` stacks on it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationInfo

from unskew.compute import Compute
from unskew.data.catalog import Catalog
from unskew.data.seen import Exposure
from unskew.errors import InputError
from unskew.methods import METHODS
from unskew.methods.base import Method, Recipe
from unskew.models.model import Model
from unskew.models.patches.kinds import OutputPatch, Parity, Patch
from unskew.models.patches.rerank import Rerank
from unskew.settings import context_of, kind_of, validate

MOST_STEPS = 8


@dataclass(frozen=True)
class Variant:
    """The methods that together make one model from a base. It goes by the name and id of its first step."""

    steps: tuple[Method, ...]
    """Each is fitted on the model that those before it made."""

    @classmethod
    def parse(cls, entry: Any, info: ValidationInfo) -> "Variant":
        return cls(tuple(parse_step(step, position, info) for position, step in enumerate(unstacked(entry))))

    @property
    def name(self) -> str:
        return self.steps[0].name

    @property
    def id(self) -> str:
        return self.steps[0].id

    def renamed(self, name: str) -> "Variant":
        """The steps get the ids `NAME`, `NAME.then`, `NAME.then.then` and so on."""
        return Variant(tuple(step.renamed(name + ".then" * position) for position, step in enumerate(self.steps)))

    @property
    def companions(self) -> list["Variant"]:
        """Each is this variant, with a control in the place of the first step that has controls."""
        for position, step in enumerate(self.steps):
            if controls := step.companions:
                return [
                    self._with_step(position, control).renamed(f"{self.id}-{name}")
                    for name, control in controls.items()
                ]
        return []

    def require_fit(self, model: Model) -> None:
        """Refuses a model that a step cannot change. Training cannot follow a patch on a tower's output."""
        output_is_patched = any(isinstance(patch, OutputPatch) for patch in model.patches)
        is_reranked = model.reranker is not None
        for step in self.steps:
            step.require_fit(model)
            if is_reranked:
                raise InputError(
                    f"{step.id}: nothing can follow `rerank`; put it last and give it all the attributes, starting "
                    "from a model that has none"
                )
            is_reranked = step.comes_last
            if not step.trains:
                output_is_patched = True
            elif output_is_patched:
                raise InputError(f"{step.id}: {step.name} trains, so it must come before every closed-form method")

    def make(self, base: Model, catalog: Catalog, compute: Callable[[Model], Compute]) -> list[Patch]:
        """Prepares each step on the catalog, and gives the patches that they make."""
        return self.make_from([step.prepare(catalog) for step in self.steps], base, compute)

    def make_from(self, recipes: Sequence[Recipe], base: Model, compute: Callable[[Model], Compute]) -> list[Patch]:
        """Gives a patch for each step, from that step's recipe."""
        patches: list[Patch] = []
        for step, recipe in zip(self.steps, recipes, strict=True):
            model = base.patched(self.id, patches, Exposure())
            step.require_fit(model)
            patches.append(recipe.make(compute(model)))
        return patches

    def as_json(self) -> dict[str, Any]:
        return stacked([step.model_dump(mode="json") for step in self.steps])

    def _with_step(self, position: int, step: Method) -> "Variant":
        steps = list(self.steps)
        steps[position] = step
        return Variant(tuple(steps))


def unstacked(entry: Any) -> list[Any]:
    """Lists an entry's steps in order. `then` holds one method, which may have a `then` too, or a list of them."""
    steps = []
    waiting = [entry]
    while waiting:
        step = waiting.pop(0)
        if isinstance(step, Mapping):
            step = dict(step)
            following = step.pop("then", None) or []
            if not isinstance(following, list):
                following = [following]
            waiting = following + waiting
        steps.append(step)
        if len(steps) > MOST_STEPS:
            raise ValueError(f"at most {MOST_STEPS} methods can be stacked")
    return steps


def stacked(steps: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Undoes `unstacked`: each step goes under the `then` of the one before it."""
    first, *rest = steps
    if not rest:
        return dict(first)
    return {**first, "then": stacked(rest)}


def parse_step(content: Any, position: int, info: ValidationInfo) -> Method:
    """An error in a stacked step says where it is, as `then` or `then.then`."""
    kind = kind_of(content, METHODS)
    context = context_of(info)
    if position == 0:
        return kind.model_validate(content, context=context)
    return validate(kind, content, ".".join(["then"] * position), context.folder, context.survey)


def fit_notes(label: str, patches: Sequence[Patch]) -> list[str]:
    """Gives what a reader should know about how a model's patches were fitted."""
    notes = []
    on_embeddings = [patch for patch in patches if not isinstance(patch, Rerank)]
    if any(isinstance(patch, Parity) for patch in on_embeddings[:-1]):
        notes.append(f"{label}: what follows rank parity undoes part of its balance, so it does best as the last step.")
    for patch in patches:
        fit = patch.origin.get("fit", {})
        notes += [f"{label}: {note}." for note in fit.get("notes", ())]
        if fit.get("stopped"):
            notes.append(f"{label} stopped training early, and kept step {fit['steps']}: {fit['stopped']}.")
    return notes
