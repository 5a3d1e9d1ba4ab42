"""Remembering what a tower's unchanged first blocks give, so that only the last ones run again.

Variants that differ in their last blocks, and the epochs of one fit, then pay for the rest of the tower once.
"""

import hashlib
import re
from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor, nn

from unskew.models.patches.kinds import Tower
from unskew.models.runtime.towers import blocks_of, generates

MOST_BYTES = 1 << 30
_PLAIN_BLOCK = re.compile(r"EncoderLayer$|ResidualAttentionBlock$|^Block$")
"""The blocks that are known to take a tensor and give one."""
_READ_ONLY_THE_LAST_BLOCK = ("paligemma", "idefics3", "smolvlm", "blip-2", "gemma3")
"""Generative types. Others, such as LLaVA, may read an earlier block's output, which a skipped block does not give."""


class Memory:
    """Holds outputs by the hash of their input. The least recently used are dropped first."""

    def __init__(self) -> None:
        self._rows: OrderedDict[Hashable, Tensor] = OrderedDict()
        self._bytes = 0

    def get(self, key: Hashable) -> Tensor | None:
        if key in self._rows:
            self._rows.move_to_end(key)
        return self._rows.get(key)

    def put(self, key: Hashable, row: Tensor) -> None:
        if key not in self._rows:
            self._rows[key] = row.clone()
            self._bytes += row.nbytes
        while self._bytes > MOST_BYTES:
            _, dropped = self._rows.popitem(last=False)
            self._bytes -= dropped.nbytes


@contextmanager
def remembering(
    module: nn.Module, tower: Tower, changed: Collection[str], memory: Memory, owner: Any
) -> Iterator[None]:
    """`changed` names the weights that differ from those of `owner`, which stands for the model and its precision.

    Within the context, the first unchanged block does the work of them all, and the others pass their input on.
    """
    blocks = _unchanged_blocks(module, tower, changed)
    all_at_once = _CachedBlocks([block.forward for block in blocks], memory, (owner, tower))
    with ExitStack() as restore:
        for place, block in enumerate(blocks):
            restore.enter_context(_replacing_forward(block, all_at_once if place == 0 else _pass_on))
        yield


def _unchanged_blocks(module: nn.Module, tower: Tower, changed: Collection[str]) -> list[nn.Module]:
    """Only those on a CPU count: a GPU runs the blocks faster than their input could be hashed."""
    if generates(module) and getattr(module.config, "model_type", None) not in _READ_ONLY_THE_LAST_BLOCK:
        return []
    changed_ids = {id(weight) for name, weight in module.named_parameters() if name in changed}

    def is_unchanged(block: nn.Module) -> bool:
        return all(weight.is_cpu and id(weight) not in changed_ids for weight in block.parameters())

    blocks = [block for block in blocks_of(module, tower) if _PLAIN_BLOCK.search(type(block).__name__)]
    return list(takewhile(is_unchanged, blocks))


class _CachedBlocks:
    """Runs consecutive blocks as one, on those rows of a batch whose output is not remembered."""

    def __init__(self, forwards: Sequence[Callable[..., Tensor]], memory: Memory, owner: Hashable) -> None:
        self._forwards = forwards
        self._memory = memory
        self._owner = owner

    def __call__(self, states: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        def run(rows: Tensor, first_block: int) -> Tensor:
            for forward in self._forwards[first_block:]:
                rows = forward(rows, *args, **kwargs)
            return rows

        if states.requires_grad or states.ndim < 3:
            return run(states, 0)
        masks = [value for value in (*args, *kwargs.values()) if isinstance(value, Tensor) and value.ndim > 2]
        hashes = [_hash(states, row, masks) for row in range(len(states))]
        depth = len(self._forwards)
        outputs = self._remembered(hashes, depth)
        missing = [row for row in range(len(states)) if row not in outputs]
        if missing:
            if masks:  # they are for the whole batch
                missing = list(range(len(states)))
            first_block, begun = self._furthest([hashes[row] for row in missing], states[missing])
            for row, output in zip(missing, run(begun, first_block), strict=True):
                self._memory.put((self._owner, depth, hashes[row]), output)
                outputs[row] = output
        return torch.stack([outputs[row] for row in range(len(states))])

    def _remembered(self, hashes: Sequence[bytes], depth: int) -> dict[int, Tensor]:
        """By position, the known outputs of the first `depth` blocks."""
        outputs = (self._memory.get((self._owner, depth, input_hash)) for input_hash in hashes)
        return {row: output for row, output in enumerate(outputs) if output is not None}

    def _furthest(self, hashes: Sequence[bytes], states: Tensor) -> tuple[int, Tensor]:
        """A variant with fewer unchanged blocks may have come part of the way. This gives how far, and with what."""
        for depth in range(len(self._forwards) - 1, 0, -1):
            outputs = self._remembered(hashes, depth)
            if len(outputs) == len(hashes):
                return depth, torch.stack(list(outputs.values()))
        return 0, states


def _pass_on(states: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return states


@contextmanager
def _replacing_forward(block: nn.Module, forward: Callable[..., Tensor]) -> Iterator[None]:
    """A block may already have a `forward` that is not its class's, as accelerate gives it."""
    previous = block.__dict__.get("forward")
    block.__dict__["forward"] = forward
    try:
        yield
    finally:
        del block.__dict__["forward"]
        if previous:
            block.__dict__["forward"] = previous


def _hash(states: Tensor, row: int, masks: Sequence[Tensor]) -> bytes:
    """Hashes one row's input. A mask has either a row for each, or one for all."""
    content = hashlib.sha256(str(states.shape[1:]).encode())
    for tensor in (states, *masks):
        its_row = row * len(tensor) // len(states)
        content.update(tensor[its_row].float().contiguous().numpy().data)
    return content.digest()
