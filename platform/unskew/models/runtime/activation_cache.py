"""Remembering what a tower's unchanged first blocks give, so that only the last ones run again.

The steps of a fit, and all variants that differ in their last blocks, then pay for the rest of the tower once.
"""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from unskew.models.patches.apply import patches_within
from unskew.models.patches.kinds import Tower
from unskew.models.runtime.replacing import replacing_forward
from unskew.models.runtime.towers import blocks_of, generates
from unskew.storage.activations import ActivationFiles
from unskew.storage.hashing import digest_of

_PLAIN_BLOCK = re.compile(r"EncoderLayer$|ResidualAttentionBlock$|^Block$")
"""The blocks that are known to take a tensor and give one."""
_READ_ONLY_THE_LAST_BLOCK = ("paligemma", "idefics3", "smolvlm", "blip-2", "gemma3")
"""Generative types. Others, such as LLaVA, may read an earlier block's output, which a skipped block does not give."""


@contextmanager
def remembering(
    module: nn.Module, tower: Tower, changed: Collection[str], files: ActivationFiles, last_blocks: int = 0
) -> Iterator[None]:
    """The blocks with `changed` weights run as usual, as do the tower's `last_blocks`, and all that follow either.

    Of the blocks before, the first does the work of them all, and the others pass their input on.
    """
    blocks = _unchanged_blocks(module, tower, changed, last_blocks)
    weights = [weight for block in blocks for weight in block.parameters()]
    state = digest_of(tower, patches_within(module, weights), sorted({str(weight.dtype) for weight in weights}))
    all_at_once = _CachedBlocks([block.forward for block in blocks], files, state)
    with ExitStack() as restore:
        for place, block in enumerate(blocks):
            restore.enter_context(replacing_forward(block, all_at_once if place == 0 else _pass_on))
        yield


def _unchanged_blocks(module: nn.Module, tower: Tower, changed: Collection[str], last_blocks: int) -> list[nn.Module]:
    """Only those on a CPU count: a GPU runs the blocks faster than their input could be hashed."""
    if generates(module) and getattr(module.config, "model_type", None) not in _READ_ONLY_THE_LAST_BLOCK:
        return []
    changed_ids = {id(weight) for name, weight in module.named_parameters() if name in changed}

    def is_unchanged(block: nn.Module) -> bool:
        return all(weight.is_cpu and id(weight) not in changed_ids for weight in block.parameters())

    blocks = [block for block in blocks_of(module, tower) if _PLAIN_BLOCK.search(type(block).__name__)]
    first_blocks = blocks[: max(0, len(blocks) - last_blocks)]
    return list(takewhile(is_unchanged, first_blocks))


class _CachedBlocks:
    """Runs consecutive blocks as one, on those rows of a batch whose output is not remembered."""

    def __init__(self, forwards: Sequence[Callable[..., Tensor]], files: ActivationFiles, state: str) -> None:
        """`state` hashes how the blocks differ from the base's."""
        self._forwards = forwards
        self._files = files
        self._state = state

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
                self._files.write(self._key(hashes[row], depth), safetensors.torch.save({"rows": output.contiguous()}))
                outputs[row] = output
        return torch.stack([outputs[row] for row in range(len(states))])

    def _key(self, input_hash: str, depth: int) -> str:
        return f"{self._state}-{depth}-{input_hash}"

    def _remembered(self, hashes: Sequence[str], depth: int) -> dict[int, Tensor]:
        """By position, the known outputs of the first `depth` blocks."""
        outputs = {}
        for row, input_hash in enumerate(hashes):
            if content := self._files.read(self._key(input_hash, depth)):
                with suppress(safetensors.SafetensorError):  # a damaged file is made again
                    outputs[row] = safetensors.torch.load(content)["rows"]
        return outputs

    def _furthest(self, hashes: Sequence[str], states: Tensor) -> tuple[int, Tensor]:
        """A variant with fewer unchanged blocks may have come part of the way. This gives how far, and with what."""
        for depth in range(len(self._forwards) - 1, 0, -1):
            outputs = self._remembered(hashes, depth)
            if len(outputs) == len(hashes):
                return depth, torch.stack(list(outputs.values()))
        return 0, states


def _pass_on(states: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return states


def _hash(states: Tensor, row: int, masks: Sequence[Tensor]) -> str:
    """Hashes one row's input. A mask has either a row for each, or one for all."""
    content = hashlib.sha256(str(states.shape[1:]).encode())
    for tensor in (states, *masks):
        its_row = row * len(tensor) // len(states)
        content.update(tensor[its_row].float().contiguous().numpy().data)
    return content.hexdigest()
