"""A result's headline, with the kind of news that it is."""

from typing import Literal, NamedTuple

Outcome = Literal["good", "bad", "unclear", "neutral"]
"""It is unclear if the news is mixed or undecided, and neutral if there is nothing to judge."""


class Verdict(NamedTuple):
    headline: str
    outcome: Outcome
