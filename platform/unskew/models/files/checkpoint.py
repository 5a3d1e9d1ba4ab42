"""A checkpoint in transformers' layout, with or without a PEFT adapter. Nothing here loads weights or runs code."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from unskew.errors import InputError
from unskew.models.files.hub import Files
from unskew.models.files.names import (
    CONFIG,
    IMAGE_PROCESSOR_FILES,
    PEFT_CONFIG,
    PEFT_WEIGHT_FILES,
    RARE_VOCABULARY_FILES,
    TOKENIZER_FILES,
    VOCABULARY_FILES,
    WEIGHT_FILES,
)
from unskew.storage.reading import read_json, read_text

TRAINER_CHECKPOINT = re.compile(r"checkpoint-[0-9]+")
PREPROCESSING_PARTS = {"image preprocessing": IMAGE_PROCESSOR_FILES, "tokenizer": TOKENIZER_FILES}


@dataclass(frozen=True)
class Pretrained:
    """What a folder or a hub repository holds."""

    ref: str
    place: Files
    """Where the configuration and the base's weights are."""
    config: dict[str, Any]
    peft: Files | None = None

    @classmethod
    def find(cls, ref: str) -> "Pretrained | None":
        """Gives None if `ref` holds neither a configuration nor an adapter."""
        place = Files.find(ref, [CONFIG, PEFT_CONFIG])
        return cls.at(ref, place) if place else None

    @classmethod
    def at(cls, ref: str, place: Files) -> "Pretrained":
        """An adapter goes on the weights beside it, or else on the base that it names."""
        peft = _adapter_files(ref, place)
        if peft and not (place.holds(CONFIG) and place.first(WEIGHT_FILES).names):
            place = _base_of_adapter(ref, peft)
        return cls(ref, place, read_json(place.root / CONFIG), peft)

    @property
    def model_type(self) -> str:
        return str(self.config.get("model_type"))

    def remote_class(self, auto_class: str) -> str | None:
        """The `module.Class` in the model's own code that an auto class would load."""
        auto_map = self.config.get("auto_map")
        found = auto_map.get(auto_class) if isinstance(auto_map, dict) else None
        if found is not None and "--" in str(found):
            raise InputError(
                f"{self.ref} takes its code from another repository ({found}), which may change; copy that code into "
                "the model's folder"
            )
        return None if found is None else str(found)

    def require_trust(self, trusted: bool) -> None:
        if not trusted:
            raise InputError(
                f"{self.ref} needs its own code to run; if you trust it, write {{ref: ..., trust_remote_code: true}}"
            )

    def weights(self, trusted: bool, optional: Sequence[str] = ()) -> Files:
        """The configuration, any trusted code, every weight file, and those of `optional` that are there."""
        named = self.config.get("transformers_weights")
        names = self.place.first([str(named)] if named else WEIGHT_FILES).names
        if not names:
            raise InputError(f"{self.ref} holds no weights; expected {' or '.join(WEIGHT_FILES[::2])}")
        if names[0].endswith(".json"):
            shards = read_json(self.place.root / names[0]).get("weight_map", {}).values()
            names += tuple(sorted(set(shards)))
        code = self.place.code() if trusted else []
        weights = self.place.having([CONFIG, *code, *names, *optional])
        if missing := set(names) - set(weights.names):
            raise InputError(f"{self.ref} lacks {min(missing)}, one of its weight files")
        return weights

    def tokenizer(self, lender: str | None, trusted: bool, optional: Sequence[str] = ()) -> Files:
        """The files of a model of text alone. `lender` is another model, whose files to take."""
        needed = {"tokenizer": (*VOCABULARY_FILES, *RARE_VOCABULARY_FILES)}
        return self._preprocessing(lender, trusted, needed, [*TOKENIZER_FILES, *optional])

    def processor(self, lender: str | None, trusted: bool, optional: Sequence[str] = ()) -> Files:
        """The same for a model of images and text."""
        needed = {"image preprocessing": IMAGE_PROCESSOR_FILES, "tokenizer": VOCABULARY_FILES}
        return self._preprocessing(lender, trusted, needed, [*IMAGE_PROCESSOR_FILES, *TOKENIZER_FILES, *optional])

    def _preprocessing(
        self, lender: str | None, trusted: bool, needed: Mapping[str, tuple[str, ...]], names: Sequence[str]
    ) -> Files:
        """`needed` has the files of which each part takes one. Those not in `names` are taken only for want of others.

        An adapter's parts come before its base's. If it has only one of two, that one stays among its own files, and
        is left out here.
        """
        place = self.place
        from_adapter: list[str] = []
        if lender:
            place = Files.open(lender, [name for options in needed.values() for name in options])
        elif self.peft:
            adapters_parts = [part for part, options in needed.items() if self.peft.first(options).names]
            if len(adapters_parts) == len(needed):
                place = self.peft
            else:
                from_adapter = adapters_parts
        replaced = {name for part in from_adapter for name in PREPROCESSING_PARTS[part]}
        code = place.code() if trusted else []
        files = place.having([name for name in (CONFIG, *names, *code) if name not in replaced])
        for part, options in needed.items():
            if part in from_adapter or set(options) & set(files.names):
                continue
            files = place.having([*files.names, *place.first(options).names])
            if not set(options) & set(files.names):
                raise InputError(f"{place} has no {part}; name a model that has it, as {{ref: ..., processor: ...}}")
        return files


def weight_count(weights: Files) -> float:
    """Estimates the number of weights from the size of their files, the first of which is the configuration."""
    size = sum(path.stat().st_size for path in weights.paths)
    is_half = re.search(r'dtype": "b?float16', read_text(weights.paths[0]))
    return size / (2 if is_half else 4)


def _adapter_files(ref: str, place: Files) -> Files | None:
    if not place.holds(PEFT_CONFIG):
        return None
    weights = place.first(PEFT_WEIGHT_FILES).names
    if not weights:
        raise InputError(f"{ref} has {PEFT_CONFIG} and no {PEFT_WEIGHT_FILES[0]}; copy the whole adapter")
    return place.having([PEFT_CONFIG, *weights, *IMAGE_PROCESSOR_FILES, *TOKENIZER_FILES])


def preprocessing_sources(processor: Files, peft: Files | None) -> list[Files]:
    """The files that make up a model's preprocessing: the processor's, and any part that only its adapter has."""
    sources = [processor]
    for names in PREPROCESSING_PARTS.values():
        if peft and not set(names) & set(processor.names):
            sources.append(replace(peft, names=tuple(name for name in peft.names if name in names), origins=()))
    return sources


def _base_of_adapter(ref: str, peft: Files) -> Files:
    """PEFT records the base as it was typed for training: a hub name, or a path that may be relative."""
    settings = read_json(peft.root / PEFT_CONFIG)
    name = settings.get("base_model_name_or_path")
    advice = f"set base_model_name_or_path in its {PEFT_CONFIG}"
    if not name or not isinstance(name, str):
        raise InputError(f"{ref} is an adapter that names no base; {advice}")
    folders = [] if peft.repo else _folders_named(name, peft.root)
    if len(folders) > 1:
        raise InputError(f"the base of {ref}, {name}, may be {folders[0]} or {folders[1]}; {advice} to one of them")
    if folders and _is_also_on_hub(name, folders[0]):
        raise InputError(f"the base of {ref}, {name}, may be {folders[0]} or the model on the hub; {advice} to a path")
    if not folders and name.startswith((".", "/", "~")):
        raise InputError(f"the base of {ref}, {name}, is not on this machine; {advice}")
    base = Files.open(str(folders[0]) if folders else name, [CONFIG], settings.get("revision"))
    if base.holds(PEFT_CONFIG):
        raise InputError(f"the base of {ref}, {name}, has an adapter too; merge that one first")
    return base


def _folders_named(name: str, adapter: Path) -> list[Path]:
    """Training ran in a folder that is not recorded. It is likely to be the working one, or one above the adapter.

    A run's folder is often named after its base and may hold the merged model, so a relative name never means that.
    """
    path = Path(name).expanduser()
    candidates = {(start / path).resolve() for start in (Path.cwd(), *adapter.parents)}
    if not path.is_absolute():
        candidates -= set(adapter.resolve().parents)
    return sorted(folder for folder in candidates if (folder / CONFIG).is_file())


def _is_also_on_hub(name: str, folder: Path) -> bool:
    """A folder in the working one comes before the hub, as it does for transformers."""
    if name.startswith((".", "/", "~")) or folder == Path(name).resolve():
        return False
    with suppress(InputError):
        return Files.find(name, [CONFIG]) is not None
    return False
