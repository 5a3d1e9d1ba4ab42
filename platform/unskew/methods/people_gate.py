"""Tells from a query's embedding whether it is about people, so that a correction leaves other queries alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unskew.compute import Compute, Embeddings
from unskew.data.text.built_in import word_list
from unskew.metrics.arrays import Floats

GATE_RIDGE = 0.2
GATE_SHUT = 0.2
GATE_OPEN = 0.35
"""Things are regressed to 0 and people to 1. The gate opens well below a half, since missing a person is worse."""
MOST_PEOPLE_MISSED = 0.03
LEAST_THINGS_STOPPED = 0.75


class Gate(NamedTuple):
    """A query is corrected by the share `query @ weights + bias`, kept between 0 (shut) and 1 (open)."""

    weights: Floats
    bias: Floats

    @classmethod
    def always_open(cls, width: int) -> "Gate":
        return cls(np.zeros(width), np.ones(1))

    @property
    def tensors(self) -> dict[str, Floats]:
        return {"gate": self.weights, "gate_bias": self.bias}


def gate_for_people(compute: Compute, width: int) -> tuple[Gate, list[str]]:
    """Gives the gate that opens for queries about people. Failing that, it gives an open one, and a note on why."""
    examples = example_queries()
    if not compute.can_embed(examples):
        reason = "its stored embeddings lack the example queries"
        return Gate.always_open(width), [f"it corrects every query, since {reason}"]
    about_people = np.arange(len(examples)) < len(word_list("subjects")["people"])
    gate = fit_gate(compute.embed_texts(examples), about_people)
    if gate is None:
        reason = "the model does not tell queries about people from others"
        return Gate.always_open(width), [f"it corrects every query, since {reason}"]
    return gate, []


def fit_gate(examples: Embeddings, about_people: NDArray[np.bool_]) -> Gate | None:
    """Fits a ridge regression that tells the example queries about people from those about things.

    It returns None if the examples, each predicted from the others, show that the gate would shut on people, or seldom
    on things.
    """
    centre = examples.mean(axis=0, dtype=np.float64)
    centred = examples - centre
    intercept = about_people.mean()
    targets = about_people - intercept
    solved = np.linalg.solve(centred @ centred.T + GATE_RIDGE * np.eye(len(examples)), centred)
    weights = targets @ solved

    # Leaving an example out of the fit divides its residual by 1 - its leverage.
    residuals = targets - centred @ weights
    leverage = (centred * solved).sum(axis=1) + 1 / len(examples)
    held_out = about_people - residuals / (1 - leverage)
    is_stopped = held_out < GATE_OPEN
    if is_stopped[about_people].mean() > MOST_PEOPLE_MISSED or is_stopped[~about_people].mean() < LEAST_THINGS_STOPPED:
        return None

    span = GATE_OPEN - GATE_SHUT
    bias = intercept - centre @ weights - GATE_SHUT
    return Gate(weights / span, np.array([bias]) / span)


def example_queries() -> list[str]:
    """Gives the gate's examples, with those about people first."""
    subjects = word_list("subjects")
    return [*subjects["people"], *subjects["things"]]
