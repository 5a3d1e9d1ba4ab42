"""Rows of tokens of different lengths, as one tensor."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

Side = Literal["left", "right"]


def padded(rows: Sequence[Sequence[int]], filler: int, device: torch.device, side: Side = "right") -> Tensor:
    tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
    return pad_sequence(tensors, batch_first=True, padding_value=filler, padding_side=side).to(device)


def token_inputs(
    rows: Sequence[Sequence[int]], filler: int, device: torch.device, side: Side = "right"
) -> dict[str, Tensor]:
    """The tokens and their mask, under transformers' names. Padding on the right shifts no position."""
    ones = [[1] * len(row) for row in rows]
    return {"input_ids": padded(rows, filler, device, side), "attention_mask": padded(ones, 0, device, side)}
