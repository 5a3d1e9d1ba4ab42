"""Which of a model's weights belong to which tower, told from their names in transformers, open_clip and timm."""

import re

from torch import nn

from unskew.errors import InputError
from unskew.models.patches.kinds import Part, Tower, towers_of

_CONNECTOR = r"multi_modal_projector|connector|language_projection|merger|projector|aligner|embed_vision|image_newline"
_IMAGE = re.compile(rf"(^|\.)(vision_\w+|visual\w*|qformer|query_tokens|{_CONNECTOR})(\.|$)")
_LANGUAGE = re.compile(r"(^|\.)(language_model|text_model|lm_head)(\.|$)")
"""The text tower of a generative model."""
_PROJECTION = re.compile(
    rf"(^|\.)({_CONNECTOR}|visual_projection|text_projection)(\.|$)"
    r"|^(vision_model|text_model|visual|text)\.(trunk\.)?(head|proj|attn_pool|attnpool)(\.|$)"
)
_BLOCK_LISTS = ("layers", "layer", "resblocks", "blocks", "block", "stages", "h")
_NOT_OF_A_TOWER = re.compile(r"\.\d+\.|^text_decoder")
"""A list within a block, or CoCa's decoder, without which it embeds."""


def tower_of(name: str) -> Tower:
    """A generative model's connector counts as the image tower's projection."""
    return "image" if _IMAGE.search(name) else "text"


def generates(module: nn.Module) -> bool:
    """Whether it is one of transformers' models that write text."""
    can_generate = getattr(module, "can_generate", None)
    return can_generate is not None and bool(can_generate())


def blocks_of(module: nn.Module, tower: Tower) -> list[nn.Module]:
    """Gives the tower's longest run of repeated blocks, in order. Of two as long it takes the later, a decoder."""
    runs = []
    for name, part in module.named_modules():
        is_named_so = name.rpartition(".")[2] in _BLOCK_LISTS and not _NOT_OF_A_TOWER.search(name)
        if isinstance(part, nn.ModuleList | nn.Sequential) and is_named_so and tower_of(name) == tower:
            runs.append(list(part))
    return max(reversed(runs), key=len, default=[])


def trainable(module: nn.Module, part: Part, last_blocks: int | None) -> dict[str, nn.Parameter]:
    """With `last_blocks`, only those blocks of a tower train, and its projection. The logit scale and bias never do."""
    weights = {name: weight for name, weight in module.named_parameters() if not name.startswith("logit_")}
    if part != "all" or last_blocks:
        _require_known_towers(module, list(weights))
    if part == "projections":
        names = [name for name in weights if _PROJECTION.search(name)]
    else:
        towers = towers_of(part)
        names = [name for name in weights if tower_of(name) in towers]
        if last_blocks:
            late = _ids_in_last_blocks(module, towers, last_blocks)
            names = [name for name in names if _PROJECTION.search(name) or id(weights[name]) in late]
    if not names:
        raise InputError(f"the model has no weights that count as {part}")
    return {name: weights[name] for name in names}


def _ids_in_last_blocks(module: nn.Module, towers: list[Tower], count: int) -> set[int]:
    weight_ids: set[int] = set()
    for tower in towers:
        blocks = blocks_of(module, tower)
        if not blocks:
            raise InputError(f"the model's {tower} tower is not a sequence of blocks; set `last_blocks: null`")
        weight_ids.update(id(weight) for block in blocks[-count:] for weight in block.parameters())
    return weight_ids


def _require_known_towers(module: nn.Module, names: list[str]) -> None:
    """A weight of unknown name counts as text. In a model that writes about images, it may serve the images."""
    has_language_part = any(re.search(r"(^|\.)(language|text)_model\.", name) for name in names)
    if not (generates(module) and has_language_part):
        return
    for name in names:
        if not _IMAGE.search(name) and not _LANGUAGE.search(name):
            raise InputError(
                f"unskew cannot tell which tower {name} belongs to; set `trainable: all` and `last_blocks: null`"
            )
