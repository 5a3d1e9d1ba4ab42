"""The interface through which `Encoder` drives a dual encoder of any library, and what its implementations share."""

import copy
import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

import torch
from PIL.Image import Image
from torch import Tensor, nn

from unskew.models.files.hub import Files, file_hash
from unskew.models.files.names import TOKENIZER_FILES
from unskew.models.model import Identity
from unskew.storage.hashing import digest_of

Pixels = dict[str, Tensor]
"""Images as a model takes them, with a row for each. Their other dimensions do not depend on the images."""
M = TypeVar("M", bound=nn.Module)


class Adapter(Protocol):
    module: Any
    """The torch model. It has `logit_scale`, and `logit_bias` if it was trained with the sigmoid loss."""

    prepare: Callable[[Sequence[Image]], Pixels]
    """It resizes on the CPU, to bytes where it can. It holds no weights, so it can be sent to another process."""

    def image_features(self, pixels: Pixels) -> Tensor:
        """It takes what `prepare` gave, once that is on the model's device."""

    def token_ids(self, texts: Sequence[str]) -> Tensor:
        """Gives (texts, length), padded as the text tower takes them."""

    def text_features(self, texts: Sequence[str], prefix: Tensor | None) -> Tensor:
        """`prefix` is (length, width): vectors to put before each text's tokens."""

    def token_embeddings(self) -> Tensor: ...

    def position_embeddings(self) -> Tensor: ...

    def padding_states(self) -> Tensor | None:
        """What an unmasked text tower takes in at each position when a text is empty. None for a masked one."""

    def identify(self) -> Identity: ...

    def card_code(self) -> str:
        """Gives the Python of a class `Encoder`, which embeds as this does from an export's folder, without unskew."""


def logits_of(module: Any) -> tuple[float, float | None]:
    """The scale and the bias of the model's logits."""
    bias = getattr(module, "logit_bias", None)
    return float(module.logit_scale.exp()), None if bias is None else float(bias)


def tower_hash(weights: Mapping[str, Tensor], *description: Any) -> str:
    """Hashes a tower's weights, with all else that shapes its output as JSON values."""
    content = hashlib.sha256()
    for name in sorted(weights):
        content.update(f"{name}{tuple(weights[name].shape)}".encode())
        content.update(weights[name].contiguous().numpy().data)
    return digest_of(content.hexdigest(), *description)


def tokenizer_hashes(sources: Sequence[Files]) -> dict[str, str]:
    paths = [path for files in sources for path in files.paths]
    return {path.name: file_hash(path) for path in paths if path.name in TOKENIZER_FILES}


def with_child(module: M, name: str, child: nn.Module) -> M:
    """A view of `module` with one descendant replaced. Unlike a hook, it leaves the model safe for other threads."""
    head, _, rest = name.partition(".")
    if rest:
        child = with_child(module.get_submodule(head), rest, child)
    view = copy.copy(module)
    view._modules = {**module._modules, head: child}
    return view


def run_prefixed(layers: Callable[[Tensor], Tensor], states: Tensor, prefix: Tensor, *, lengthen: bool) -> Tensor:
    """Runs a text tower's layers with `prefix` before `states`, and gives the outputs at the text's positions.

    The states already carry their positional embeddings, and the prefix gets none. Since the prefix's outputs are
    dropped, the model's pooling then finds its token where it expects. A masked tower (CLIP) may `lengthen` its input.
    An unmasked one (SigLIP) attends to its padding too, so it keeps its length: the positions just before the last,
    which it pools, make room.
    """
    length = len(prefix)
    lead = prefix.to(states.dtype).expand(len(states), -1, -1)
    if lengthen:
        return layers(torch.cat([lead, states], dim=1))[:, length:]
    outputs = layers(torch.cat([lead, states[:, : -length - 1], states[:, -1:]], dim=1))
    at_text = outputs[:, length:-1]
    at_end = outputs[:, -1:].expand(-1, length + 1, -1)
    return torch.cat([at_text, at_end], dim=1)
