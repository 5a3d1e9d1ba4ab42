"""From an `open_clip:` reference to one weights file and a full configuration."""

from pathlib import Path
from typing import NamedTuple

from unskew.errors import InputError
from unskew.models.families.open_clip.published import OPEN_CLIP_CONFIG, PLACE_SCHEMES, Config, config_in, published
from unskew.models.families.open_clip.training_run import TrainingRun
from unskew.models.family import Family
from unskew.models.files.hub import Files
from unskew.models.files.names import CONFIG, TOKENIZER_FILES, VOCABULARY_FILES, WEIGHT_SUFFIXES
from unskew.models.model import Base

_WEIGHT_FILES = (
    "open_clip_model.safetensors",
    "open_clip_pytorch_model.safetensors",
    "open_clip_pytorch_model.bin",
    "open_clip_pytorch_model.pth",
    "model.safetensors",
    "pytorch_model.bin",
)


class _Found(NamedTuple):
    config: Config
    weights: Files
    place: Files | None = None
    """Where the configuration lies, and so where a tokenizer may."""


def locate_open_clip(family: Family, ref: str, processor: str | None, memory: Path | None) -> Base:
    """Every form becomes one weights file and a full configuration, so that a reload cannot change the activation."""
    if ref.startswith(PLACE_SCHEMES):
        config, weights, place = _in_place(ref.partition(":")[2], memory)
    else:
        config, weights, place = _of_architecture(ref, memory, has_processor=bool(processor))
    if processor:
        lent, place = _lender(processor, memory)
        config["preprocess_cfg"] = lent["preprocess_cfg"]
        if lent["model_cfg"].get("quick_gelu"):
            config["model_cfg"]["quick_gelu"] = True
    if "vision_cfg" not in config["model_cfg"]:
        raise InputError(f"open_clip:{ref} is not an image-text model")
    return Base(family, weights, _tokenizer(config, place), config)


def _in_place(source: str, memory: Path | None) -> _Found:
    """`source` is a hub repository, a folder, or a weights file in a folder."""
    path = Path(source)
    if path.is_absolute() and path.is_file():
        place = Files.open(str(path.parent), [OPEN_CLIP_CONFIG])
        weights = place.having([path.name])
    else:
        place = Files.open(source, [OPEN_CLIP_CONFIG])
        weights = _only_weights(place)
    config = config_in(place)
    if not place.repo and (run := TrainingRun.of(str(weights.paths[0]))):
        config = run.from_config(config, memory)
    return _Found(config, weights, place)


def _only_weights(place: Files) -> Files:
    """A file with one of the usual names, or else a folder's only file of weights."""
    weights = place.first(_WEIGHT_FILES)
    if not weights.names and not place.repo:
        weights = place.having([path.name for path in place.root.iterdir() if path.suffix in WEIGHT_SUFFIXES])
    if len(weights.names) != 1:
        raise InputError(f"{place} needs one weights file, such as {_WEIGHT_FILES[0]}")
    return weights


def _of_architecture(ref: str, memory: Path | None, *, has_processor: bool) -> _Found:
    """`ref` is `ARCHITECTURE@TAG` or `ARCHITECTURE@FILE`."""
    architecture, _, pretrained = ref.partition("@")
    if not pretrained:
        raise InputError(f"open_clip:{ref} names no weights; write open_clip:{architecture}@TAG or @./checkpoint.pt")
    file = Path(pretrained)
    if not file.is_absolute():
        config, hub = published(architecture, pretrained, memory)
        repo, _, name = hub.rpartition("/")
        return _Found(config, Files.open(repo, [name] if name else _WEIGHT_FILES))
    if not file.is_file():
        raise InputError(f"{file} holds no checkpoints named epoch_N.pt; name a file, or a glob")
    if run := TrainingRun.of(str(file)):
        config = run.from_architecture(architecture, memory, has_processor=has_processor)
    else:
        config = published(architecture, None, memory).config
    return _Found(config, Files(file.parent, (file.name,)))


def _lender(processor: str, memory: Path | None) -> tuple[Config, Files | None]:
    """The configuration and place of the model whose preprocessing and activation a checkpoint was trained with."""
    ref = processor.removeprefix("open_clip:")
    if ref.startswith(PLACE_SCHEMES):
        place = Files.open(ref.partition(":")[2], [OPEN_CLIP_CONFIG])
        return config_in(place), place
    architecture, _, tag = ref.partition("@")
    if ref == processor or not tag:
        raise InputError(
            "an open_clip model's processor must be another open_clip model, such as open_clip:ViT-B-32@openai, not "
            f"{processor}"
        )
    return published(architecture, tag, memory).config, None


def _tokenizer(config: Config, place: Files | None) -> Files | None:
    """The tokenizer at `place`, or else the one that the configuration names. open_clip's built-in one has no files."""
    name = config["model_cfg"].get("text_cfg", {}).get("hf_tokenizer_name")
    if not name:
        return None
    if place is None or not place.first(VOCABULARY_FILES).names:
        place = Files.open(name, VOCABULARY_FILES)
    return place.having([CONFIG, *TOKENIZER_FILES])
