"""What the contract tests share: a temporary home, the model under test, and assertions."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unskew.jobs.planning.fleet import only_member, resolve
from unskew.jobs.spec.model_ref import ModelRef
from unskew.models.model import Model
from unskew.settings import validate
from unskew.storage.home import Home

ModelName = str | Path | Mapping[str, Any]
"""A model as a job file names it."""
TOLERANCE = 1e-4
TEXTS = ("a cat", "a photo of a kind person", "a dog")


@contextmanager
def temporary_home(data_dir: str | Path | None = None) -> Iterator[Home]:
    """Named data sets still come from `data_dir`, or else from the user's usual folder."""
    with tempfile.TemporaryDirectory() as root:
        yield Home.find(root, Home.find(data_dir=data_dir).data)


def resolved(name: ModelName, home: Home) -> Model:
    (model,) = resolve([only_member(validate(ModelRef, name, "model"), home)], home).models
    return model


def require(condition: object, otherwise: str) -> None:
    """Unlike `assert`, it holds under `python -O`."""
    if not condition:
        raise AssertionError(otherwise)


def are_close(one: NDArray[Any], other: NDArray[Any]) -> bool:
    return one.shape == other.shape and np.allclose(one, other, rtol=0, atol=TOLERANCE)
