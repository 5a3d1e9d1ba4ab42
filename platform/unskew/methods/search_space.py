"""The ranges that a sweep can search in the place of a setting's value."""

from typing import Any, Self

from pydantic import Field, model_validator

from unskew.settings import Number, Settings


class Between(Settings):
    """A sweep tries numbers from `low` to `high`."""

    low: Number
    high: Number
    log: bool = False
    """Search evenly in the logarithm."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low should be below high")
        if self.log and self.low <= 0:
            raise ValueError("a log range should start above 0")
        return self


class Choices(Settings):
    """A sweep tries the values that are listed."""

    choices: tuple[Any, ...] = Field(min_length=1)


Range = Between | Choices
