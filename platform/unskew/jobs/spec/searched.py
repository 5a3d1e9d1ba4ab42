"""An entry of a sweep's `methods`, where any setting may be a range."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, product
from types import UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin

from pydantic import ValidationInfo

from unskew.jobs.spec.variant import Variant, parse_step, stacked, unstacked
from unskew.methods import METHODS
from unskew.methods.base import Method
from unskew.methods.search_space import Between, Choices, Range
from unskew.settings import Context, Survey, context_of, kind_of, validate

_THEN = "then."
MOST_CHECKED = 256
"""At most this many combinations of the ranges' ends are validated."""


class Setting(NamedTuple):
    """One setting of one step of a variant."""

    step: Method
    name: str


@dataclass(frozen=True)
class SearchedMethod:
    """A variant with ranges for some of its settings, from which a sweep draws its trials."""

    example: Variant
    """The variant with each range at one of its values."""
    ranges: Mapping[str, Range]
    """A stacked method's settings have `then.` before their names."""
    shared: Sequence[str] | None = field(default=None, compare=False)
    """If it was read for a cluster, the folders that every node mounts. `at` then looks for no file in those."""

    @classmethod
    def parse(cls, entry: Any, info: ValidationInfo) -> "SearchedMethod":
        steps = []
        ranges: dict[str, Range] = {}
        for position, step in enumerate(unstacked(entry)):
            example, step_ranges = _parse_step(step, position, info)
            steps.append(example)
            ranges |= {_THEN * position + name: span for name, span in step_ranges.items()}
        survey = context_of(info).survey
        return cls(Variant(tuple(steps)), ranges, survey.shared if survey else None)

    @property
    def name(self) -> str:
        return self.example.name

    @property
    def id(self) -> str:
        return self.example.id

    def renamed(self, name: str) -> "SearchedMethod":
        return replace(self, example=self.example.renamed(name))

    def setting(self, key: str) -> Setting:
        """Finds the setting that a key of `ranges` stands for."""
        return Setting(self.example.steps[key.count(_THEN)], key.replace(_THEN, ""))

    def at(self, values: Mapping[str, Any]) -> Variant:
        """Gives the variant that has these values, which are keyed as `ranges` is. It is validated anew."""
        context = Context(survey=None if self.shared is None else Survey(self.shared))
        steps = [
            type(step).model_validate(content, context=context)
            for step, content in zip(self.example.steps, self._steps_with(values), strict=True)
        ]
        return Variant(tuple(steps))

    @cached_property
    def extremes(self) -> list[Variant]:
        """There is a variant for each choice, and for each end of each range."""
        return [self.example, *(self.at({key: end}) for key, span in self.ranges.items() for end in _ends(span))]

    @cached_property
    def data_variants(self) -> list[Variant]:
        """Between them, these learn from every item that any trial can."""
        ends = {}
        for key, span in self.ranges.items():
            step, name = self.setting(key)
            if name in step.data_settings:
                ends[key] = _ends(span)
        return [self.at(dict(zip(ends, values, strict=True))) for values in product(*ends.values())]

    def as_json(self) -> dict[str, Any]:
        return stacked(self._steps_with({key: span.model_dump(mode="json") for key, span in self.ranges.items()}))

    def _steps_with(self, values: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Gives each step of the example as JSON, with these values in the place of its own."""
        steps = [step.model_dump(mode="json") for step in self.example.steps]
        for key, value in values.items():
            steps[key.count(_THEN)][key.replace(_THEN, "")] = value
        return steps


def _parse_step(content: Any, position: int, info: ValidationInfo) -> tuple[Method, dict[str, Range]]:
    """Gives an example of the step, and its ranges. Every choice and both ends of every range must be valid."""
    ranges = _ranges(content, position)
    settings = {**content, **{name: _ends(span)[0] for name, span in ranges.items()}}
    example = parse_step(settings, position, info)
    for name, span in ranges.items():
        methods = [parse_step({**settings, name: value}, position, info) for value in _ends(span)]
        if isinstance(span, Choices):  # they are kept as validated, so with absolute paths
            ranges[name] = Choices(choices=tuple(method.model_dump(mode="json")[name] for method in methods))

    combinations = product(*map(_ends, ranges.values()))
    for values in islice(combinations, MOST_CHECKED):  # some values rule out others
        parse_step(settings | dict(zip(ranges, values, strict=True)), position, info)
    return example, ranges


def _ranges(content: Any, position: int) -> dict[str, Range]:
    """Gives the method's default ranges for the settings that the job leaves out, and then the job's ranges."""
    kind = kind_of(content, METHODS)
    takes_mapping = {name for name, declared in kind.model_fields.items() if _may_be_mapping(declared.annotation)}
    ranges = {name: span for name, span in kind.space.items() if name not in content}
    for name, value in content.items():
        if name in ("name", "id") or not isinstance(value, Mapping) or "ref" in value:
            continue
        if "choices" in value:
            ranges[name] = validate(Choices, value, _THEN * position + name)
        elif name not in takes_mapping:
            ranges[name] = validate(Between, value, _THEN * position + name)
    return ranges


def _may_be_mapping(annotation: Any) -> bool:
    options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    return any(get_origin(option) is dict for option in options)


def _ends(span: Range) -> tuple[Any, ...]:
    return span.choices if isinstance(span, Choices) else (span.low, span.high)
