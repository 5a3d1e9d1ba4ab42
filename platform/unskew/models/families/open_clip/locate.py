"""From an `open_clip:` reference to one weights file and a full configuration."""

import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

from unskew.errors import InputError, suggest
from unskew.models.family import Family
from unskew.models.files.hub import Files
from unskew.models.files.names import TOKENIZER_FILES, VOCABULARY_FILES
from unskew.models.model import Base
from unskew.storage.files import digest_of, read_json, read_text, write_json
from unskew.storage.paths import Place

OPEN_CLIP_CONFIG = "open_clip_config.json"
TRAINING_SETTINGS = "params.txt"
_OPEN_CLIP_WEIGHTS = (
    "open_clip_model.safetensors",
    "open_clip_pytorch_model.safetensors",
    "open_clip_pytorch_model.bin",
    "open_clip_pytorch_model.pth",
    "model.safetensors",
    "pytorch_model.bin",
)
_PREPROCESSING = ("mean", "std", "interpolation", "resize_mode", "fill_color")


def locate_open_clip(family: Family, ref: str, processor: str | None, memory: Path | None) -> Base:
    """Every form becomes one weights file and a full configuration, so that a reload cannot change the activation."""
    if ref.startswith(("hf-hub:", "local-dir:")):
        source = Path(ref.partition(":")[2])
        is_file = source.is_absolute() and source.is_file()
        place = Files.open(str(source.parent if is_file else source), [OPEN_CLIP_CONFIG])
        config, weights = _open_clip_config(place), place.first([source.name] if is_file else _OPEN_CLIP_WEIGHTS)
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
        if file and not file.is_file():
            raise InputError(f"{file} holds no checkpoints named epoch_N.pt; name a file, or a glob")
        if file:
            config, weights = _as_trained(architecture, file, memory), Files(file.parent, (file.name,))
        else:
            config, hub = _open_clip_tag(architecture, pretrained, memory)
            weights = _tag_weights(hub)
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
        return Base(family, weights, None, config)
    if tokenizer is None or not tokenizer.first(VOCABULARY_FILES).names:
        tokenizer = Files.open(name, VOCABULARY_FILES)
    return Base(family, weights, tokenizer.having(["config.json", *TOKENIZER_FILES]), config)


def training_settings(checkpoint: str) -> dict[str, str]:
    """The arguments of the run that wrote `RUN/checkpoints/epoch_N.pt`, which open_clip keeps in `RUN/params.txt`."""
    folder = str(Place(checkpoint).parent)
    for place in (folder, *([str(Place(folder).parent)] if folder.endswith("/checkpoints") else [])):
        if found := (Place(place) / TRAINING_SETTINGS).find():
            pairs = (line.partition(":") for line in read_text(found.path).splitlines())
            return {key.strip(): value.strip() for key, _, value in pairs if value.strip() not in ("", "None", "False")}
    return {}


def _as_trained(architecture: str, file: Path, memory: Path | None) -> dict[str, Any]:
    """A checkpoint records neither its activation nor its preprocessing. Its run's arguments may."""
    run = training_settings(str(file))
    tag = run.get("pretrained", "")
    config = _open_clip_tag(architecture, None, memory)[0]
    if re.fullmatch(r"[\w-]+", tag):  # training takes the tag's preprocessing, but not its activation
        config["preprocess_cfg"] = _open_clip_tag(architecture, tag, memory)[0]["preprocess_cfg"]
    if "force_quick_gelu" in run:
        config["model_cfg"]["quick_gelu"] = True
    for key, value in run.items():
        numbers = [float(number) for number in re.findall(r"[0-9]*\.?[0-9]+", value)]
        if key in ("image_mean", "image_std"):
            config["preprocess_cfg"][key.removeprefix("image_")] = numbers * (3 if len(numbers) == 1 else 1)
        elif key in ("image_interpolation", "image_resize_mode"):
            config["preprocess_cfg"][key.removeprefix("image_")] = value
        elif key == "force_image_size":
            config["model_cfg"]["vision_cfg"]["image_size"] = (
                int(numbers[0]) if len(numbers) == 1 else [*map(int, numbers)]
            )
    return config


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
