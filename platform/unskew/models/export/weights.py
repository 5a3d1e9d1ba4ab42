"""A base with the patches inside its towers folded into its weights, saved as its own library saves it."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_model

from unskew.errors import InputError
from unskew.models.families.generative.generator import Generator
from unskew.models.families.language.model import LanguageModel
from unskew.models.families.open_clip.locate import OPEN_CLIP_CONFIG
from unskew.models.model import LANGUAGE, Base
from unskew.models.patches.apply import wear
from unskew.models.patches.kinds import Patch, PromptTokens
from unskew.models.runtime.encoder import load_adapter
from unskew.storage.files import write_json

_WEIGHTS = (".safetensors", ".bin", ".pt", ".pth", ".index.json")


def write_plain(base: Base, patches: Sequence[Patch], folder: Path) -> int | None:
    """Gives the most tokens of a text that it embeds as the patched model does, if there is such a limit."""
    if base.family in ("embeddings", "chat"):
        return None
    kind: Any = Generator if base.family == "generative" else LanguageModel if base.family in LANGUAGE else load_adapter
    loaded = kind(base, torch.device("cpu"))
    wear(loaded.module, patches)
    longest = _fold_prompts(loaded, [patch for patch in reversed(patches) if isinstance(patch, PromptTokens)])
    for files in filter(None, (base.weights if base.family != "open_clip" else None, base.processor)):
        for path in (path for path in files.paths if not path.name.endswith(_WEIGHTS)):
            shutil.copyfile(path, folder / path.name)
    if base.family == "open_clip":
        write_json(folder / OPEN_CLIP_CONFIG, base.config)
        save_model(loaded.module, str(folder / "open_clip_model.safetensors"))
    else:
        loaded.module.save_pretrained(folder)
    return longest


def _fold_prompts(adapter: Any, prompts: Sequence[Patch]) -> int | None:
    """An unmasked tower ignores order, so vectors that displace padding are padding with other position embeddings."""
    if not prompts:
        return None
    if (padding := adapter.padding_states()) is None:
        raise InputError(
            "a prompt array lengthens this model's input, which no weights can do; serve it, or use unskew.load"
        )
    tokens = torch.cat([torch.tensor(patch.tensors["tokens"]) for patch in prompts])
    places = slice(-len(tokens) - 1, -1)
    adapter.position_embeddings().data[places] += tokens - padding[places]
    return int(len(padding) - len(tokens) - 1)
