"""The flags of an open_clip training run, and the model that they made.

A checkpoint holds only weights. Its activation, preprocessing and sizes are in the run's `params.txt`, and each flag
there that shapes the model is either honoured or refused. The others concern the data, the optimiser or the machines.
"""

import ast
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unskew.errors import InputError
from unskew.models.families.open_clip.published import OPEN_CLIP_CONFIG, PLACE_SCHEMES, Config, config_in, published
from unskew.models.files.hub import Files
from unskew.storage.paths import Place
from unskew.storage.reading import read_text

TRAINING_SETTINGS = "params.txt"

_UNSET = ("", "None", "False")
_TAG = re.compile(r"[\w-]+")
"""Any other value of `--pretrained` is a file, from which training takes nothing but weights."""
_DEFAULT_CONTEXT_LENGTH = 77
_SIGLIP_LOGIT_BIAS = -10

_TRAINING_ONLY = ("force_patch_dropout",)
_REFUSED = ("use_naflex", "naflex_max_text_tokens")
"""They change how images or texts are prepared, in ways that a configuration cannot hold."""


@dataclass(frozen=True)
class TrainingRun:
    path: str
    """Its `params.txt`."""
    flags: Mapping[str, str]
    """Those that are set, as Python prints them."""

    @classmethod
    def of(cls, checkpoint: str) -> "TrainingRun | None":
        """open_clip writes `RUN/checkpoints/epoch_N.pt` and `RUN/params.txt`. A copy may have both in one folder."""
        folder = Place(checkpoint).parent
        folders = [folder, folder.parent] if str(folder).endswith("/checkpoints") else [folder]
        for place in folders:
            if found := (place / TRAINING_SETTINGS).find():
                lines = (line.partition(":") for line in read_text(found.path).splitlines())
                flags = {name.strip(): value.strip() for name, _, value in lines if value.strip() not in _UNSET}
                return cls(found.path, flags)
        return None

    @property
    def model(self) -> str:
        """An architecture, or a place that holds a configuration."""
        return self.flags.get("model", "")

    def from_architecture(self, architecture: str, memory: Path | None, *, has_processor: bool) -> Config:
        """Gives the trained model's configuration, for a checkpoint that the user says is of this architecture."""
        config = published(architecture, None, memory).config
        if self.model.startswith(PLACE_SCHEMES):
            start = None if has_processor else self._start_at_place()
            return self._trained(config, start)
        start = self._built_in_start(memory)
        if start is None:  # the run's architecture was the user's own, so we take the user's word
            start = config | {"preprocess_cfg": self._tag_preprocessing(architecture, memory)}
        trained = self._trained(config, start)
        if _without_activation(trained) != _without_activation(self._trained(start, start)):
            raise InputError(f"{self.path} is of a run of {self.model}, not {architecture}; name that architecture")
        return trained

    def from_config(self, config: Config, memory: Path | None) -> Config:
        """The same for a checkpoint beside a configuration, which may be the one that the run started from."""
        return self._trained(config, self._built_in_start(memory))

    def _built_in_start(self, memory: Path | None) -> Config | None:
        """The configuration that the run started from, if open_clip comes with its architecture."""
        if not self.model or self.model.startswith(PLACE_SCHEMES):
            return None
        try:
            start = published(self.model, None, memory).config
        except InputError:
            return None
        return start | {"preprocess_cfg": self._tag_preprocessing(self.model, memory)}

    def _tag_preprocessing(self, architecture: str, memory: Path | None) -> Any:
        """Training takes the preprocessing of the tag that it starts from, but not its activation."""
        tag = self.flags.get("pretrained", "")
        return published(architecture, tag, memory).config["preprocess_cfg"] if _TAG.fullmatch(tag) else {}

    def _start_at_place(self) -> Config:
        scheme, _, place = self.model.partition(":")
        if scheme == "hf-hub" or Path(place).is_absolute():
            with suppress(InputError):
                return config_in(Files.open(place, [OPEN_CLIP_CONFIG]))
        raise InputError(
            f"{self.path} takes its activation and preprocessing from {self.model}, which cannot be read; put that "
            f"model's {OPEN_CLIP_CONFIG} beside the checkpoint and write open_clip:local-dir:FILE, or name a processor"
        )

    def _trained(self, named: Config, start: Config | None) -> Config:
        """Gives the named configuration what no weight's shape would reveal of the `start`, and applies the flags.

        The result is hashed, so a flag that changes nothing adds no key.
        """
        config = deepcopy(named)
        if start:
            config["preprocess_cfg"] = start["preprocess_cfg"] | config["preprocess_cfg"]
            if start["model_cfg"].get("quick_gelu"):
                config["model_cfg"]["quick_gelu"] = True
            elif config["model_cfg"].get("quick_gelu") and "force_quick_gelu" not in self.flags:
                self._require_openai_start()
        for name, value in self.flags.items():
            self._apply(name, value, config)
        return config

    def _require_openai_start(self) -> None:
        """Older open_clip gave OpenAI's weights QuickGELU without recording it, so the user's word holds."""
        if self.flags.get("pretrained") != "openai":
            raise InputError(
                f"{self.path} is of a run with GELU, and the model is named with QuickGELU; leave that out"
            )

    def _apply(self, name: str, value: str, config: Config) -> None:
        flag = f"--{name.replace('_', '-')}"
        if name in _HONOURED:
            try:
                _HONOURED[name](config, value)
            except (KeyError, SyntaxError, TypeError, ValueError):
                raise InputError(f"{self.path}: cannot apply {flag} {value} to this model") from None
        elif name in _REFUSED or (name.startswith("force_") and name not in _TRAINING_ONLY):
            raise InputError(
                f"{self.path} sets {flag}, which changes the model in a way that unskew cannot follow; if an "
                f"{OPEN_CLIP_CONFIG} describes the trained model, put it and the weights in a folder of their own"
            )


def _without_activation(config: Config) -> dict[str, Any]:
    return {key: value for key, value in config["model_cfg"].items() if key != "quick_gelu"}


def _numbers(value: str) -> list[float]:
    parsed = ast.literal_eval(value)
    numbers = parsed if isinstance(parsed, list | tuple) else [parsed]
    return list(map(float, numbers))


def _set_channels(key: str) -> Callable[[Config, str], None]:
    def set_channels(config: Config, value: str) -> None:
        numbers = _numbers(value)
        config["preprocess_cfg"][key] = numbers * 3 if len(numbers) == 1 else numbers

    return set_channels


def _set_image_size(config: Config, value: str) -> None:
    """A timm tower ignores `image_size`. Training resizes a ViT afterwards, which is as if it were built that size."""
    sides = list(map(int, _numbers(value)))
    size = sides[0] if len(sides) == 1 else sides
    vision = config["model_cfg"]["vision_cfg"]
    is_timm_vit = (vision.get("timm_model_name") or "").startswith("vit_")
    if is_timm_vit and size != vision.get("image_size"):
        vision["timm_model_kwargs"] = (vision.get("timm_model_kwargs") or {}) | {"img_size": size}
    vision["image_size"] = size


def _set_context_length(config: Config, value: str) -> None:
    length = int(value)
    for part in ("text_cfg", "multimodal_cfg"):
        tower = config["model_cfg"].get(part)
        if tower is not None and tower.get("context_length", _DEFAULT_CONTEXT_LENGTH) != length:
            tower["context_length"] = length


def _set_custom_text(config: Config, value: str) -> None:
    text = config["model_cfg"].get("text_cfg")
    if text is None or "hf_model_name" in text or text.get("text_arch") == "modern" or text.get("variable_text"):
        return  # open_clip keeps such a text tower apart anyway
    config["model_cfg"]["custom_text"] = True


def _add_logit_bias(config: Config, value: str) -> None:
    """The sigmoid loss has a bias. The checkpoint gives its value."""
    if config["model_cfg"].get("init_logit_bias") is None:
        config["model_cfg"]["init_logit_bias"] = _SIGLIP_LOGIT_BIAS


_HONOURED: dict[str, Callable[[Config, str], None]] = {
    "force_context_length": _set_context_length,
    "force_custom_text": _set_custom_text,
    "force_image_size": _set_image_size,
    "force_quick_gelu": lambda config, _: config["model_cfg"].update(quick_gelu=True),
    "image_interpolation": lambda config, value: config["preprocess_cfg"].update(interpolation=value),
    "image_mean": _set_channels("mean"),
    "image_resize_mode": lambda config, value: config["preprocess_cfg"].update(resize_mode=value),
    "image_std": _set_channels("std"),
    "siglip": _add_logit_bias,
}
