"""Names for classes that a data set only numbers, or gives WordNet ids."""

import re
import runpy
from collections import Counter
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from unskew.errors import InputError
from unskew.storage.files import read_text

_WORDNET_ID = re.compile(r"n[0-9]{8}")


def name_classes(labels: Sequence[str], file: str | None) -> Sequence[str]:
    """`file` has a line for each class: its name alone, counted from 0, or its id and then its names."""
    used = set(labels) - {""}
    if file:
        names = _read_names(file, used)
    elif used and all(map(_WORDNET_ID.fullmatch, used)):
        names = _wordnet_names(used)
    else:
        return labels
    if unknown := used - names.keys():
        where = f"{file} names no" if file else "give `classes`, a file that names each, for the unknown"
        raise InputError(f"{where} class {min(unknown)!r}")
    return [names.get(label, "") for label in labels]


def _read_names(file: str, used: set[str]) -> dict[str, str]:
    lines = [line.strip() for line in read_text(file).split("\n") if line.strip()]
    if lines and lines[0].startswith(("[", "{")):
        raise InputError(f"{file} looks like JSON; write one class a line")
    pairs = [re.split(r"[\s,;:]+", line, maxsplit=1) for line in lines]
    if all(len(pair) == 2 for pair in pairs) and not used.isdisjoint(key for key, _ in pairs):
        return _first_names({pair[0]: pair[1] for pair in pairs}, used, {})
    if lines and re.fullmatch(r"(class|label|categor(y|ie))?(e?s)?[ _]?(names?)?:?", lines[0].casefold()):
        raise InputError(f"{file} starts with the heading {lines[0]!r}, which would name class 0; remove it")
    names = {str(number): line for number, line in enumerate(lines)}
    counts = Counter(names[label].casefold() for label in used & names.keys())
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"{file} gives two classes the name {min(repeated)!r}, which would merge them; change one")
    return names


def _wordnet_names(used: set[str]) -> dict[str, str]:
    """ImageNet's thousand get the names that CLIP was published with, from open_clip; others get WordNet's, from timm.

    Both are read as files, since importing either package imports torch.
    """
    tables = _folder_of("timm") / "data" / "_info"
    lemmas = dict(line.split("\t") for line in read_text(tables / "imagenet_synset_to_lemma.txt").splitlines())
    usual = runpy.run_path(str(_folder_of("open_clip") / "zero_shot_metadata.py"))["IMAGENET_CLASSNAMES"]
    return _first_names(lemmas, used, dict(zip(read_text(tables / "imagenet_synsets.txt").split(), usual, strict=True)))


def _first_names(lemmas: dict[str, str], used: set[str], preferred: dict[str, str]) -> dict[str, str]:
    """Each id's first name. Where two classes would share one, and so merge, both keep all their names."""
    short = {key: preferred.get(key) or lemmas[key].partition(",")[0].strip() for key in used & lemmas.keys()}
    counts = Counter(name.casefold() for name in short.values())
    return {key: name if counts[name.casefold()] == 1 else lemmas[key] for key, name in short.items()}


def _folder_of(package: str) -> Path:
    spec = find_spec(package)
    assert spec is not None
    assert spec.origin is not None
    return Path(spec.origin).parent
