"""Which of a model's weights belong to which tower, told from their names in transformers, open_clip and timm."""

import re

from torch import nn

from unskew.errors import InputError
from unskew.models.patches.kinds import Part, Tower, towers_of

_CONNECTOR = r"multi_modal_projector|connector|language_projection|merger"
_IMAGE = re.compile(rf"(^|\.)(vision_\w+|visual\w*|qformer|query_tokens|{_CONNECTOR})(\.|$)")
_PROJECTION = re.compile(
    rf"(^|\.)({_CONNECTOR}|visual_projection|text_projection)(\.|$)"
    r"|^(vision_model|text_model|visual|text)\.(trunk\.)?(head|proj|attn_pool|attnpool)(\.|$)"
)
_BLOCKS = ("layers", "layer", "resblocks", "blocks", "block", "stages", "h")


def tower_of(name: str) -> Tower:
    """A generative model's connector counts as vision's projection."""
    return "image" if _IMAGE.search(name) else "text"


def blocks_of(module: nn.Module, tower: Tower) -> list[nn.Module]:
    """The tower's longest run of repeated blocks, in order. Of two as long, the later, which is a decoder."""
    runs = [
        list(own)
        for name, own in module.named_modules()
        if isinstance(own, nn.ModuleList | nn.Sequential)
        and name.rpartition(".")[2] in _BLOCKS
        and tower_of(name) == tower
        and not re.search(r"\.\d+\.|^text_decoder", name)  # CoCa embeds without its decoder
    ]
    return max(reversed(runs), key=len, default=[])


def trainable(module: nn.Module, part: Part, last_blocks: int | None) -> dict[str, nn.Parameter]:
    """With `last_blocks`, only those blocks of a tower, and its projection. The logit scale and bias never train."""
    named = {name: weight for name, weight in module.named_parameters() if not name.startswith("logit_")}
    found = {name: weight for name, weight in named.items() if _PROJECTION.search(name)}
    if part != "projections":
        towers = towers_of(part)
        if last_blocks and (bare := [tower for tower in towers if not blocks_of(module, tower)]):
            raise InputError(f"the model's {bare[0]} tower is no run of blocks; leave `last_blocks` out")
        late = [block for tower in towers for block in blocks_of(module, tower)[-(last_blocks or 0) :]]
        inside = {id(weight) for block in late for weight in block.parameters()}
        found = {
            name: weight
            for name, weight in named.items()
            if tower_of(name) in towers and (not last_blocks or name in found or id(weight) in inside)
        }
    if not found:
        raise InputError(f"the model has no weights that count as {part}")
    return found
