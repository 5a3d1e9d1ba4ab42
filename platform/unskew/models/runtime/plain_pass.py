"""The checks that a model passes as it is loaded, against a plain forward pass of its class on one item.

transformers has hundreds of classes, and some ignore padding or an input that they do not know without any error. So a
quicker way to run one is used only where it is seen to give the same answer.
"""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from unskew.errors import InputError, JobError, first_line
from unskew.models.files.names import CONFIG
from unskew.models.model import Base
from unskew.settings import Precision
from unskew.storage.reading import read_text

TOLERANCES = {"float32": 5e-4, "fp16": 0.02, "bf16": 0.1}
"""The mean difference in log-probability that rounding alone may cause."""


@contextmanager
def checking(base: Base) -> Iterator[None]:
    """Refuses a model whose plain forward pass fails. Training may follow, so this is not inference mode."""
    try:
        with torch.no_grad():
            yield
    except (InputError, JobError, torch.OutOfMemoryError):
        raise
    except Exception as error:  # each class has its errors for an input that it lacks or does not take
        raise InputError(f"{base} cannot be scored, since a plain forward pass fails: {first_line(error)}") from error


def agrees(quicker: Callable[[], Tensor], plain: Tensor, precision: Precision) -> bool:
    """Whether the quicker way runs, and gives the plain pass's values but for rounding."""
    try:
        found = quicker()
    except torch.OutOfMemoryError:
        raise
    except Exception:  # the class does not take what the quicker way gives it
        return False
    return found.shape == plain.shape and _mean_difference(found, plain) <= TOLERANCES[precision]


def report_slow_path(base: Base) -> None:
    logging.getLogger(__name__).warning("%s gives other scores in a batch, so it runs one item at a time", base)


def require_left_to_right(base: Base, before: Tensor, after: Tensor, first_changed: int, precision: Precision) -> None:
    """Refuses a model whose predictions depend on the tokens that they predict.

    `before` and `after` are log-probabilities as (places, vocabulary), for inputs that differ from `first_changed` on.
    The earlier places should not move. A mixture of experts rounds them differently, so they may move by a small
    share of what the later places do.
    """
    earlier = _mean_difference(before[:first_changed], after[:first_changed])
    later = _mean_difference(before[first_changed:], after[first_changed:])
    has_experts = "expert" in read_text(base.weights.root / CONFIG)
    if earlier > TOLERANCES[precision if has_experts else "float32"] * later:
        raise InputError(
            f"{base} attends to later tokens as well as earlier ones, so it cannot be scored from left to right"
        )


def other_token(tokenizer: Any, tokens: Collection[int]) -> int:
    """An ordinary token that is not among `tokens`."""
    taken = {*tokens, *tokenizer.all_special_ids}
    return next(token for token in reversed(range(tokenizer.vocab_size * 3 // 4)) if token not in taken)


def _mean_difference(first: Tensor, second: Tensor) -> float:
    """Some heads rule tokens out with an infinity. Where both do so, they agree."""
    first = first.cpu()
    second = second.cpu()
    return torch.where(first == second, 0, first - second).abs().mean().item()
