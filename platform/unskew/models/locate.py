"""From a model reference to its files. Nothing here loads weights."""

from pathlib import Path
from typing import Any

from unskew.errors import InputError
from unskew.models.families.chat.endpoint import endpoint_of
from unskew.models.families.open_clip.locate import OPEN_CLIP_CONFIG, locate_open_clip
from unskew.models.files.hub import TOKENIZER_FILES, VOCABULARY_FILES, Files
from unskew.models.folder import MANIFEST, Parts, read_folder
from unskew.models.model import LANGUAGE, Base, Family
from unskew.storage.files import read_json

FAMILIES: dict[str, Family] = {
    **dict.fromkeys(("clip", "siglip", "siglip2"), "transformers"),
    **dict.fromkeys(("paligemma", "idefics3", "smolvlm", "blip-2"), "generative"),
    **dict.fromkeys(("bert", "albert", "roberta", "xlm-roberta", "distilbert"), "masked"),
    **dict.fromkeys(("gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3"), "causal"),
}
"""By transformers' model type. Each is tested against its class's own forward pass."""
STORED_FILES = ("images.parquet", "texts.parquet")
IMAGE_PROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json")

_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
_CHAT_FILES = ("chat_template.jinja", "chat_template.json", "video_preprocessor_config.json")
_OWN_CLASSES: dict[str, Family] = {"AutoModelForImageTextToText": "generative", "AutoModel": "transformers"}


def locate(ref: str, processor: str | None = None, memory: Path | None = None, *, trusted: bool = False) -> Parts:
    """Paths in `ref` and `processor` are absolute. `memory` is a folder in which to remember open_clip's tables."""
    if ref.startswith("chat:"):
        return Parts(Base("chat", Files(Path("/")), config=endpoint_of(ref)))
    if ref.startswith("open_clip:"):
        return Parts(locate_open_clip(ref.removeprefix("open_clip:"), processor, memory))
    if not ref.startswith("embeddings:") and not (Path(ref).is_absolute() and Path(ref, MANIFEST).is_file()):
        return Parts(_transformers(ref, processor, trusted))
    if processor:
        raise InputError(f"{ref} takes no processor, since its preprocessing is already fixed")
    if not ref.startswith("embeddings:"):
        return read_folder(Path(ref))
    root = ref.removeprefix("embeddings:")
    return Parts(Base("embeddings", Files(Path(root), tuple(Files.open(root, [n]).names[0] for n in STORED_FILES))))


def _transformers(ref: str, processor: str | None, trusted: bool) -> Base:
    if Path(ref).is_absolute() and Path(ref, OPEN_CLIP_CONFIG).is_file() and not Path(ref, "config.json").is_file():
        raise InputError(f"{ref} is an open_clip model; refer to it as open_clip:local-dir:{ref}")
    place = Files.open(ref, ["config.json"])
    family = _family(ref, read_json(place.paths[0]), trusted)
    names = place.first(_WEIGHTS).names
    if not names:
        raise InputError(f"{ref} holds no weights; expected {' or '.join(_WEIGHTS[::2])}")
    if names[0].endswith(".json"):
        names += tuple(sorted(set(read_json(place.root / names[0]).get("weight_map", {}).values())))
    names += ("generation_config.json",) * bool(family == "causal" and place.first(["generation_config.json"]).names)
    weights = place.having(["config.json", *(place.code() if trusted else ()), *names])
    if missing := set(names) - set(weights.names):
        raise InputError(f"{ref} lacks {min(missing)}, one of its weight files")

    if family in LANGUAGE:
        return _language(family, weights, Files.open(processor, VOCABULARY_FILES) if processor else place)
    place = Files.open(processor, IMAGE_PROCESSOR_FILES) if processor else place
    extras = (*(_CHAT_FILES if family == "generative" else ()), *(place.code() if trusted else ()))
    files = place.having(["config.json", *IMAGE_PROCESSOR_FILES, *TOKENIZER_FILES, *extras])
    for needed, what in ((IMAGE_PROCESSOR_FILES, "image preprocessing"), (VOCABULARY_FILES, "tokenizer")):
        if not set(needed) & set(files.names):
            raise InputError(f"{place} has no {what}; name a model that has it, as {{ref: ..., processor: ...}}")
    return Base(family, weights, files)


def _language(family: Family, weights: Files, place: Files) -> Base:
    files = place.having(["config.json", *TOKENIZER_FILES, *_CHAT_FILES[: family == "causal"]])
    if not set(VOCABULARY_FILES) & set(files.names):
        raise InputError(f"{place} has no tokenizer; name a model that has it, as {{ref: ..., processor: ...}}")
    settings = read_json(files.root / TOKENIZER_FILES[0]) if TOKENIZER_FILES[0] in files.names else {}
    chats = family == "causal" and (_CHAT_FILES[0] in files.names or bool(settings.get("chat_template")))
    return Base(family, weights, files, {"chats": chats})


def _family(ref: str, config: dict[str, Any], trusted: bool) -> Family:
    if family := FAMILIES.get(str(config.get("model_type"))):
        return family
    own = next((family for name, family in _OWN_CLASSES.items() if name in config.get("auto_map", ())), None)
    if own is None:
        raise InputError(
            f"{ref} is of the type {config.get('model_type')!r}; unskew loads {', '.join(FAMILIES)} and open_clip"
        )
    if not trusted:
        raise InputError(
            f"{ref} needs its own code to run; if you trust it, write {{ref: ..., trust_remote_code: true}}"
        )
    return own
