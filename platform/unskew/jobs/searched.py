"""A method in a sweep, where any setting may be a range."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from pydantic import ValidationInfo

from unskew.methods import METHODS
from unskew.methods.base import Method
from unskew.methods.space import Between, Choices, Range
from unskew.settings import kind_of, validate


@dataclass(frozen=True)
class SearchedMethod:
    example: Method
    """With each range at one of its values."""
    ranges: Mapping[str, Range]

    @classmethod
    def parse(cls, given: Any, info: ValidationInfo) -> "SearchedMethod":
        """Every choice, and both ends of every range, must be a valid value of its setting."""
        kind = kind_of(given, METHODS)
        ranges = {key: span for key, span in kind.space.items() if key not in given}
        for key, value in given.items():
            if isinstance(value, Mapping) and key not in ("name", "id") and "ref" not in value:
                ranges[key] = validate(Choices, value, key) if "choices" in value else validate(Between, value, key)
        settings = {**given, **{key: _ends(span)[0] for key, span in ranges.items()}}
        example = kind.model_validate(settings, context=info.context)
        for key, span in ranges.items():
            valid = [kind.model_validate({**settings, key: value}, context=info.context) for value in _ends(span)]
            if isinstance(span, Choices):  # as validated, so with absolute paths
                ranges[key] = Choices(choices=tuple(method.model_dump(mode="json")[key] for method in valid))
        return cls(example, ranges)

    @property
    def name(self) -> str:
        return self.example.name

    @property
    def id(self) -> str:
        return self.example.id

    def renamed(self, name: str) -> "SearchedMethod":
        return replace(self, example=self.example.renamed(name))

    def at(self, values: Mapping[str, Any]) -> Method:
        return type(self.example).model_validate(self.example.model_dump() | dict(values))

    @property
    def extremes(self) -> list[Method]:
        """One method for each choice, and for each end of each range."""
        return [self.example, *(self.at({key: end}) for key, span in self.ranges.items() for end in _ends(span))]

    @property
    def data_variants(self) -> list[Method]:
        """Between them, these learn from every item that any trial can."""
        ends = {key: _ends(span) for key, span in self.ranges.items() if key in self.example.data_settings}
        return [self.at(dict(zip(ends, values, strict=True))) for values in product(*ends.values())]

    def as_json(self) -> dict[str, Any]:
        return self.example.model_dump(mode="json") | {k: v.model_dump(mode="json") for k, v in self.ranges.items()}


def _ends(span: Range) -> tuple[Any, ...]:
    return span.choices if isinstance(span, Choices) else (span.low, span.high)
