"""The ranges that a sweep can search in the place of a setting's value."""

from typing import Any, Self

from pydantic import Field, model_validator

from unskew.settings import Number, Settings


class Between(Settings):
    """In a sweep, a range of numbers to try for one setting of a method."""

    low: Number
    """The lowest value to try."""
    high: Number
    """The highest value to try."""
    log: bool = False
    """Whether to search on a logarithmic scale. `low` must then be above 0."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low should be below high")
        if self.log and self.low <= 0:
            raise ValueError("a log range should start above 0")
        return self


class Choices(Settings):
    """In a sweep, a list of values to try for one setting of a method."""

    choices: tuple[Any, ...] = Field(min_length=1)
    """The values to try."""


Range = Between | Choices
