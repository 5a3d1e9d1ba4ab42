"""From a model reference to its files. Nothing here loads weights."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from unskew.errors import InputError, suggest
from unskew.files import digest_of, read_json, write_json
from unskew.models.folder import MANIFEST, Parts, read_folder
from unskew.models.model import Base
from unskew.models.sources import TOKENIZER_FILES, VOCABULARY_FILES, Files

MODEL_TYPES = ("clip", "siglip", "siglip2")
STORED_FILES = ("images.parquet", "texts.parquet")
OPEN_CLIP_CONFIG = "open_clip_config.json"

_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
_IMAGE_PROCESSOR = ("preprocessor_config.json", "processor_config.json")
_OPEN_CLIP_WEIGHTS = (
    "open_clip_model.safetensors",
    "open_clip_pytorch_model.safetensors",
    "open_clip_pytorch_model.bin",
    "open_clip_pytorch_model.pth",
    "model.safetensors",
    "pytorch_model.bin",
)
_PREPROCESSING = ("mean", "std", "interpolation", "resize_mode", "fill_color")


def locate(ref: str, processor: str | None = None, memory: Path | None = None) -> Parts:
    """Paths in `ref` and `processor` are absolute. `memory` is a folder in which to remember open_clip's tables."""
    if ref.startswith("open_clip:"):
        return Parts(_open_clip(ref.removeprefix("open_clip:"), processor, memory))
    if not ref.startswith("embeddings:") and not (Path(ref).is_absolute() and Path(ref, MANIFEST).is_file()):
        return Parts(_transformers(ref, processor))
    if processor:
        raise InputError(f"{ref} takes no processor, since its preprocessing is already fixed")
    if not ref.startswith("embeddings:"):
        return read_folder(Path(ref))
    root = ref.removeprefix("embeddings:")
    return Parts(Base("embeddings", Files(Path(root), tuple(Files.open(root, [n]).names[0] for n in STORED_FILES))))


def _transformers(ref: str, processor: str | None) -> Base:
    if Path(ref).is_absolute() and Path(ref, OPEN_CLIP_CONFIG).is_file() and not Path(ref, "config.json").is_file():
        raise InputError(f"{ref} is an open_clip model; refer to it as open_clip:local-dir:{ref}")
    place = Files.open(ref, ["config.json"])
    model_type = read_json(place.paths[0]).get("model_type")
    if model_type not in MODEL_TYPES:
        raise InputError(f"{ref} is of the type {model_type!r}; unskew loads {', '.join(MODEL_TYPES)} and open_clip")
    names = place.first(_WEIGHTS).names
    if not names:
        raise InputError(f"{ref} holds no weights; expected {' or '.join(_WEIGHTS[::2])}")
    if names[0].endswith(".json"):
        names += tuple(sorted(set(read_json(place.root / names[0]).get("weight_map", {}).values())))
    weights = place.having(["config.json", *names])
    if missing := set(names) - set(weights.names):
        raise InputError(f"{ref} lacks {min(missing)}, one of its weight files")

    place = Files.open(processor, _IMAGE_PROCESSOR) if processor else place
    files = place.having(["config.json", *_IMAGE_PROCESSOR, *TOKENIZER_FILES])
    for needed, what in ((_IMAGE_PROCESSOR, "image preprocessing"), (VOCABULARY_FILES, "tokenizer")):
        if not set(needed) & set(files.names):
            raise InputError(f"{place} has no {what}; name a model that has it, as {{ref: ..., processor: ...}}")
    return Base("transformers", weights, files)


def _open_clip(ref: str, processor: str | None, memory: Path | None) -> Base:
    """Every form becomes one weights file and a full configuration, so that a reload cannot change the activation."""
    if ref.startswith(("hf-hub:", "local-dir:")):
        place = Files.open(ref.partition(":")[2], [OPEN_CLIP_CONFIG])
        config, weights = _open_clip_config(place), place.first(_OPEN_CLIP_WEIGHTS)
        if not weights.names and not place.repo:
            lone = [
                path.name for path in place.root.iterdir() if path.suffix in (".safetensors", ".bin", ".pth", ".pt")
            ]
            weights = place.having(lone if len(lone) == 1 else [])
        if not weights.names:
            raise InputError(f"{place} needs one weights file, such as {_OPEN_CLIP_WEIGHTS[0]}")
        tokenizer: Files | None = place
    else:
        architecture, _, pretrained = ref.partition("@")
        if not pretrained:
            raise InputError(
                f"open_clip:{ref} names no weights; write open_clip:{architecture}@TAG or @./checkpoint.pt"
            )
        file = Path(pretrained) if Path(pretrained).is_absolute() else None
        config, hub = _open_clip_tag(architecture, None if file else pretrained, memory)
        weights = Files(file.parent, (file.name,)) if file else _tag_weights(hub)
        tokenizer = None

    if processor:
        lender, tokenizer = _open_clip_processor(processor, memory)
        config["preprocess_cfg"] = lender["preprocess_cfg"]
        if lender["model_cfg"].get("quick_gelu"):
            config["model_cfg"]["quick_gelu"] = True
    if "vision_cfg" not in config["model_cfg"]:
        raise InputError(f"open_clip:{ref} is not an image-text model")
    name = config["model_cfg"].get("text_cfg", {}).get("hf_tokenizer_name")
    if not name:
        return Base("open_clip", weights, None, config)
    if tokenizer is None or not tokenizer.first(VOCABULARY_FILES).names:
        tokenizer = Files.open(name, VOCABULARY_FILES)
    return Base("open_clip", weights, tokenizer.having(["config.json", *TOKENIZER_FILES]), config)


def _open_clip_config(place: Files) -> dict[str, Any]:
    document = read_json(place.paths[0])
    if not isinstance(document.get("model_cfg"), dict):
        raise InputError(f"{place.paths[0]} has no 'model_cfg'")
    return {"model_cfg": document["model_cfg"], "preprocess_cfg": document.get("preprocess_cfg", {})}


def _open_clip_processor(processor: str, memory: Path | None) -> tuple[dict[str, Any], Files | None]:
    """The configuration and files of the model whose preprocessing and activation a checkpoint was trained with."""
    ref = processor.removeprefix("open_clip:")
    if ref.startswith(("hf-hub:", "local-dir:")):
        place = Files.open(ref.partition(":")[2], [OPEN_CLIP_CONFIG])
        return _open_clip_config(place), place
    architecture, _, tag = ref.partition("@")
    if ref == processor or not tag:
        raise InputError(
            f"an open_clip model's processor is another, such as open_clip:ViT-B-32@openai, not {processor}"
        )
    return _open_clip_tag(architecture, tag, memory)[0], None


def _tag_weights(hub: str) -> Files:
    repo, _, name = hub.rpartition("/")
    return Files.open(repo, [name] if name else _OPEN_CLIP_WEIGHTS)


def _open_clip_tag(architecture: str, tag: str | None, memory: Path | None) -> tuple[dict[str, Any], str]:
    """An architecture's configuration, and where its tag's weights are. Remembered, since open_clip imports torch."""
    note = memory and memory / f"{digest_of(architecture, tag, version('open_clip_torch'))}.json"
    if note and note.is_file():
        entry = read_json(note)
        return entry["config"], entry["hub"]
    import open_clip

    architecture = architecture.replace("/", "-")
    model = open_clip.get_model_config(architecture)
    if model is None:
        raise InputError(f"open_clip has no {architecture!r}; {suggest(architecture, open_clip.list_models())}")
    published = open_clip.get_pretrained_cfg(architecture, tag) if tag else {}
    if tag and not published:
        tags = open_clip.list_pretrained_tags_by_model(architecture)
        raise InputError(f"{tag!r} is neither a file nor a tag of {architecture}; {suggest(tag, tags)}")
    if published.get("quick_gelu"):  # open_clip only warns, and runs the wrong activation
        model["quick_gelu"] = True
    config = {"model_cfg": model, "preprocess_cfg": {key: published[key] for key in _PREPROCESSING if key in published}}
    if note:
        write_json(note, {"config": config, "hub": published.get("hf_hub", "")})
    return config, published.get("hf_hub", "")
