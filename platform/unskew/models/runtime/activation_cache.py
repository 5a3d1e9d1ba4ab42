"""Remembering what a tower's unchanged first blocks give, so that only the last ones run again.

Variants that differ in their last blocks, and the epochs of one fit, then pay for the rest of the tower once.
"""

import hashlib
import re
from collections import OrderedDict
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor, nn

from unskew.models.patches.kinds import Tower
from unskew.models.runtime.towers import blocks_of

MOST_BYTES = 1 << 30
_PLAIN = re.compile(r"EncoderLayer$|ResidualAttentionBlock$|^Block$")
"""The blocks that are known to take a tensor and give one."""


class Memory:
    """Outputs by the hash of their input. The least recently used go first."""

    def __init__(self) -> None:
        self._rows: OrderedDict[tuple[Any, ...], Tensor] = OrderedDict()
        self._bytes = 0

    def get(self, key: tuple[Any, ...]) -> Tensor | None:
        if key in self._rows:
            self._rows.move_to_end(key)
        return self._rows.get(key)

    def put(self, key: tuple[Any, ...], row: Tensor) -> None:
        if key not in self._rows:
            self._rows[key], self._bytes = row.clone(), self._bytes + row.nbytes
        while self._bytes > MOST_BYTES:
            self._bytes -= self._rows.popitem(last=False)[1].nbytes


@contextmanager
def remembering(
    module: nn.Module, tower: Tower, changed: Collection[str], memory: Memory, owner: Any
) -> Iterator[None]:
    """`changed` names the weights that differ from those of `owner`, which stands for the model and its precision.

    Only on a CPU: a GPU runs the blocks faster than their input could be hashed.
    """
    moved = {id(weight) for name, weight in module.named_parameters() if name in changed}
    blocks = [block for block in blocks_of(module, tower) if _PLAIN.search(type(block).__name__)]
    trunk = list(takewhile(lambda block: not any(id(w) in moved or not w.is_cpu for w in block.parameters()), blocks))
    forwards = [block.forward for block in trunk]

    def whole(states: Tensor, *given: Any, **named: Any) -> Tensor:
        def run(rows: Tensor, start: int = 0) -> Tensor:
            for forward in forwards[start:]:
                rows = forward(rows, *given, **named)
            return rows

        def known(rows: Sequence[int], depth: int) -> dict[int, Tensor]:
            return {row: own for row in rows if (own := memory.get((owner, tower, depth, hashes[row]))) is not None}

        if states.requires_grad or states.ndim < 3:
            return run(states)
        masks = [own for own in (*given, *named.values()) if isinstance(own, Tensor) and own.ndim > 2]
        every = range(len(states))
        hashes = [_hash(states, row, masks) for row in every]
        found = known(every, len(trunk))
        if missing := [row for row in every if row not in found]:
            missing = list(every) if masks else missing
            # A variant with fewer unchanged blocks may have come part of the way.
            start = next((n for n in range(len(trunk) - 1, 0, -1) if len(known(missing, n)) == len(missing)), 0)
            begun = torch.stack(list(known(missing, start).values())) if start else states[missing]
            for row, output in zip(missing, run(begun, start), strict=True):
                memory.put((owner, tower, len(trunk), hashes[row]), output)
                found[row] = output
        return torch.stack([found[row] for row in every])

    with ExitStack() as restore:
        for place, block in enumerate(trunk):
            restore.enter_context(_running(block, whole if place == 0 else lambda states, *_, **__: states))
        yield


@contextmanager
def _running(block: nn.Module, forward: Any) -> Iterator[None]:
    before = block.__dict__.get("forward")
    block.__dict__["forward"] = forward
    try:
        yield
    finally:
        del block.__dict__["forward"]
        block.__dict__.update({"forward": before} if before else {})


def _hash(states: Tensor, row: int, masks: Sequence[Tensor]) -> bytes:
    content = hashlib.sha256(str(states.shape[1:]).encode())
    for tensor in (states, *masks):
        content.update(tensor[row * len(tensor) // len(states)].float().contiguous().numpy().data)
    return content.digest()
