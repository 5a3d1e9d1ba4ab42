"""Which of transformers' auto classes loads a checkpoint that predicts tokens. It runs none of the model's code."""

import re
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from unskew.errors import InputError
from unskew.models.family import Source
from unskew.models.files.checkpoint import Pretrained
from unskew.result import Record
from unskew.storage.hashing import digest_of
from unskew.storage.reading import read_json
from unskew.storage.writing import write_json

IMAGE_TEXT = "AutoModelForImageTextToText"
MASKED = "AutoModelForMaskedLM"
CAUSAL = "AutoModelForCausalLM"
AUTO_CLASSES = (IMAGE_TEXT, MASKED, CAUSAL)
"""In order of preference."""
_TASK_HEAD = re.compile(r"Classification|QuestionAnswering|MultipleChoice|Reward")
"""Such a model would load through its tied embeddings, with a head that its training has left behind."""

SETTLED_TYPES = {
    **dict.fromkeys(("paligemma", "idefics3", "smolvlm", "blip-2"), IMAGE_TEXT),
    **dict.fromkeys(("bert", "albert", "roberta", "xlm-roberta", "distilbert"), MASKED),
    **dict.fromkeys(("gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3"), CAUSAL),
}
"""These keep one auto class whatever their `architectures` say, so that their stored figures stay comparable."""


class _Mappings(Record):
    """What the installed transformers can load."""

    classes: dict[str, dict[str, str]]
    """By auto class and then by model type, the name of the class that it loads."""
    encoder_decoders: list[str]


def auto_class_of(pretrained: Pretrained, source: Source) -> str | None:
    """Gives None if none of the three loads it. It refuses one that they load and that cannot be scored."""
    if pretrained.model_type in SETTLED_TYPES:
        return SETTLED_TYPES[pretrained.model_type]
    mappings = _mappings(source.memory)
    classes: dict[str, set[str]] = {}
    for auto_class in AUTO_CLASSES:
        names = {_remote_name(pretrained, auto_class), mappings.classes[auto_class].get(pretrained.model_type)}
        if any(names):
            classes[auto_class] = {name for name in names if name}
    if not classes:
        return None

    architectures = [str(name) for name in pretrained.config.get("architectures") or []]
    saved_as = [auto_class for auto_class, names in classes.items() if names.intersection(architectures)]
    has_encoder_by_type = pretrained.model_type in mappings.encoder_decoders and saved_as != [CAUSAL]
    if has_encoder_by_type or pretrained.config.get("is_encoder_decoder"):
        raise InputError(
            f"{pretrained.ref} is an encoder-decoder, which unskew does not score: its decoder alone does not give a "
            "sentence's probability"
        )
    if architectures and not saved_as and IMAGE_TEXT in classes and not _remote_name(pretrained, IMAGE_TEXT):
        raise InputError(
            f"{pretrained.ref} was saved as {architectures[0]}, which is neither a CLIP or SigLIP nor a model that "
            "writes text; if it gives vectors, audit those as embeddings:FOLDER"
        )
    if architectures and not saved_as and _TASK_HEAD.search(architectures[0]):
        raise InputError(f"{pretrained.ref} was saved as {architectures[0]}, which no longer predicts tokens")
    return _preferred(saved_as or list(classes), pretrained)


def require_permitted_code(pretrained: Pretrained, auto_class: str, source: Source) -> None:
    """Refuses a model that needs its own code, unless the job trusts it and that code lies with the model.

    Many checkpoints still carry the code of a class that transformers has since taken in. Those need none.
    """
    remote_name = _remote_name(pretrained, auto_class)
    if remote_name is None:
        return
    if not source.trusted:
        if pretrained.model_type in SETTLED_TYPES:
            return
        built_in_name = _mappings(source.memory).classes[auto_class].get(pretrained.model_type, "")
        if built_in_name.lower() == remote_name.lower():
            return
    for name in ("AutoConfig", auto_class):
        pretrained.remote_class(name)  # it refuses code in another repository
    pretrained.require_trust(source.trusted)


def _preferred(auto_classes: list[str], pretrained: Pretrained) -> str:
    """A type such as ELECTRA is both masked and causal, and its configuration says which way it attends."""
    is_decoder = pretrained.config.get("is_decoder") or pretrained.config.get("causal")
    if is_decoder and auto_classes == [MASKED, CAUSAL]:
        return CAUSAL
    return auto_classes[0]


def _remote_name(pretrained: Pretrained, auto_class: str) -> str | None:
    """The name of the class that the checkpoint's own code offers to an auto class."""
    auto_map = pretrained.config.get("auto_map")
    if not isinstance(auto_map, dict) or auto_class not in auto_map:
        return None
    return str(auto_map[auto_class]).rpartition(".")[2]


def _mappings(memory: Path | None) -> _Mappings:
    """They are remembered for each version of transformers, since reading them imports torch."""
    if memory is None:
        return _imported_mappings()
    note = memory / f"{digest_of('auto classes', version('transformers'))}.json"
    with suppress(ValueError):  # it is missing or damaged
        return _Mappings.model_validate(read_json(note))
    mappings = _imported_mappings()
    write_json(note, mappings.model_dump())
    return mappings


@cache
def _imported_mappings() -> _Mappings:
    from transformers.models.auto import modeling_auto as auto

    by_auto_class = {
        IMAGE_TEXT: auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
        MASKED: auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES,
        CAUSAL: auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    }
    classes = {}
    for auto_class, names in by_auto_class.items():
        classes[auto_class] = {model_type: str(name) for model_type, name in names.items()}
    encoder_decoders = [
        *auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
        *auto.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING_NAMES,
    ]
    return _Mappings(classes=classes, encoder_decoders=encoder_decoders)
