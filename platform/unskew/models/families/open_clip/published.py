"""The configurations that open_clip comes with, and those that a folder or a hub repository holds.

A configuration has a `model_cfg` and a `preprocess_cfg`, as `open_clip_config.json` does.
"""

from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from unskew.errors import InputError, suggest
from unskew.models.files.hub import Files
from unskew.storage.hashing import digest_of
from unskew.storage.reading import read_json
from unskew.storage.writing import write_json

Config = dict[str, Any]

OPEN_CLIP_CONFIG = "open_clip_config.json"
PLACE_SCHEMES = ("hf-hub:", "local-dir:")
"""With these, open_clip names a place that holds a configuration. Any other name is an architecture's."""

_PREPROCESSING = ("mean", "std", "interpolation", "resize_mode", "fill_color")


class Published(NamedTuple):
    config: Config
    hub: str
    """Where the tag's weights are, as `ORG/NAME/` or `ORG/NAME/FILE`. It is empty without a tag."""


def config_in(place: Files) -> Config:
    path = place.root / OPEN_CLIP_CONFIG
    document = read_json(path)
    if not isinstance(document.get("model_cfg"), dict):
        raise InputError(f"{path} has no 'model_cfg'")
    return {"model_cfg": document["model_cfg"], "preprocess_cfg": document.get("preprocess_cfg", {})}


def published(architecture: str, tag: str | None, memory: Path | None) -> Published:
    """Looks up an architecture and one of its tags. The answer is kept in `memory`, since open_clip imports torch."""
    if memory is None:
        return _ask_open_clip(architecture, tag)
    note = memory / f"{digest_of(architecture, tag, version('open_clip_torch'))}.json"
    if note.is_file():
        return Published(**read_json(note))
    found = _ask_open_clip(architecture, tag)
    write_json(note, found._asdict())
    return found


def _ask_open_clip(architecture: str, tag: str | None) -> Published:
    import open_clip

    architecture = architecture.replace("/", "-")
    model = open_clip.get_model_config(architecture)
    if model is None:
        raise InputError(f"open_clip has no {architecture!r}; {suggest(architecture, open_clip.list_models())}")
    pretrained = open_clip.get_pretrained_cfg(architecture, tag) if tag else {}
    if tag and not pretrained:
        tags = open_clip.list_pretrained_tags_by_model(architecture)
        raise InputError(f"{tag!r} is neither a file nor a tag of {architecture}; {suggest(tag, tags)}")
    if pretrained.get("quick_gelu"):  # open_clip only warns, and runs the wrong activation
        model["quick_gelu"] = True
    preprocessing = {key: pretrained[key] for key in _PREPROCESSING if key in pretrained}
    return Published({"model_cfg": model, "preprocess_cfg": preprocessing}, pretrained.get("hf_hub", ""))
