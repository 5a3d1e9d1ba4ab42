"""An entry of a sweep's `methods`, where any setting may be a range."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product
from typing import Any, get_origin

from pydantic import ValidationInfo

from unskew.jobs.spec.variant import Variant, parse_step, stacked, unstacked
from unskew.methods import METHODS
from unskew.methods.base import Method
from unskew.methods.search_space import Between, Choices, Range
from unskew.settings import kind_of, validate

_THEN = "then."
MOST_CHECKED = 256


@dataclass(frozen=True)
class SearchedMethod:
    example: Variant
    """With each range at one of its values."""
    ranges: Mapping[str, Range]
    """A stacked method's settings have `then.` before their names."""

    @classmethod
    def parse(cls, given: Any, info: ValidationInfo) -> "SearchedMethod":
        steps, ranges = [], dict[str, Range]()
        for place, step in enumerate(unstacked(given)):
            example, own = _parse_step(step, place, info)
            steps.append(example)
            ranges |= {_THEN * place + key: span for key, span in own.items()}
        return cls(Variant(tuple(steps)), ranges)

    @property
    def name(self) -> str:
        return self.example.name

    @property
    def id(self) -> str:
        return self.example.id

    def renamed(self, name: str) -> "SearchedMethod":
        return replace(self, example=self.example.renamed(name))

    def setting(self, key: str) -> tuple[Method, str]:
        """The method that a range belongs to, and the setting's name there."""
        return self.example.steps[key.count(_THEN)], key.replace(_THEN, "")

    def at(self, values: Mapping[str, Any]) -> Variant:
        dumps = self._with(values)
        return Variant(tuple(type(step).model_validate(dumps[place]) for place, step in enumerate(self.example.steps)))

    @cached_property
    def extremes(self) -> list[Variant]:
        """One for each choice, and for each end of each range."""
        return [self.example, *(self.at({key: end}) for key, span in self.ranges.items() for end in _ends(span))]

    @cached_property
    def data_variants(self) -> list[Variant]:
        """Between them, these learn from every item that any trial can."""
        owners = {key: self.setting(key) for key in self.ranges}
        ends = {key: _ends(self.ranges[key]) for key, (step, name) in owners.items() if name in step.data_settings}
        return [self.at(dict(zip(ends, values, strict=True))) for values in product(*ends.values())]

    def as_json(self) -> dict[str, Any]:
        return stacked(self._with({key: span.model_dump(mode="json") for key, span in self.ranges.items()}))

    def _with(self, values: Mapping[str, Any]) -> list[dict[str, Any]]:
        dumps = [step.model_dump(mode="json") for step in self.example.steps]
        for key, value in values.items():
            dumps[key.count(_THEN)][key.replace(_THEN, "")] = value
        return dumps


def _parse_step(given: Any, place: int, info: ValidationInfo) -> tuple[Method, dict[str, Range]]:
    """Every choice, and both ends of every range, must be a valid value of its setting."""
    kind = kind_of(given, METHODS)
    mappings = {key for key, field in kind.model_fields.items() if get_origin(field.annotation) is dict}
    ranges = {key: span for key, span in kind.space.items() if key not in given}
    for key, value in given.items():
        if isinstance(value, Mapping) and key not in ("name", "id") and "ref" not in value:
            if "choices" in value:
                ranges[key] = validate(Choices, value, _THEN * place + key)
            elif key not in mappings:
                ranges[key] = validate(Between, value, _THEN * place + key)
    settings = {**given, **{key: _ends(span)[0] for key, span in ranges.items()}}
    example = parse_step(settings, place, info)
    for key, span in ranges.items():
        valid = [parse_step({**settings, key: value}, place, info) for value in _ends(span)]
        if isinstance(span, Choices):  # as validated, so with absolute paths
            ranges[key] = Choices(choices=tuple(method.model_dump(mode="json")[key] for method in valid))
    for ends in islice(product(*map(_ends, ranges.values())), MOST_CHECKED):  # some values rule out others
        parse_step(settings | dict(zip(ranges, ends, strict=True)), place, info)
    return example, ranges


def _ends(span: Range) -> tuple[Any, ...]:
    return span.choices if isinstance(span, Choices) else (span.low, span.high)
