"""A sweep's trials, its front and its choice."""

from typing import Any, Literal

from pydantic import Field

from unskew.result.figures import Figure
from unskew.result.record import Record


class Trial(Record):
    """One method with one choice of settings, as a sweep fitted and measured it."""

    number: int
    method: str
    settings: dict[str, Any]
    """The values that the search picked."""
    base: str | None = None
    """The label of the model that it changed, where the sweep has several."""
    state: Literal["done", "failed"]
    error: str | None = None
    figures: list[Figure] = Field(default_factory=list)
    """They are measured on the select split."""
    feasible: bool = False
    """Whether it meets every rule of the sweep."""
    breaks: list[str] = Field(default_factory=list)
    """The rules that it does not meet."""
    shortfall: float = 0
    """By how much it misses them, in all."""
    cost: float | None = None
    """Its losses of utility, each as a multiple of what is tolerable, summed."""
    reindex: bool = False
    """Whether an index of the baseline's image embeddings would have to be rebuilt."""
    patch: str | None = None
    """The hash of the patches that were measured."""
    fit: dict[str, Any] = Field(default_factory=dict)
    work: dict[str, int] = Field(default_factory=dict)
    seconds: float | None = None


class FrontPoint(Record):
    """A trial on a sweep's Pareto front, or an untouched model beside it."""

    model: str
    trial: int | None
    """Null for an untouched model, which is listed even where a trial dominates it."""
    objectives: dict[str, float | None]
    dominated: bool
    feasible: bool


class Chosen(Record):
    """A trial that a sweep picked, and then measured on the confirm split."""

    trial: int
    model: str
    settings: dict[str, Any]
    rule: str
    folder: str
    """The model's folder, relative to the run's."""
    feasible: bool = True
    refitted: bool = False
    """Whether the trial's settings were fitted again, on fit and select together."""
