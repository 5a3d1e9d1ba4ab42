"""Names for classes that a data set only numbers, or gives WordNet ids."""

import re
import runpy
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from unskew.errors import InputError
from unskew.storage.paths import Address
from unskew.storage.reading import read_text

_WORDNET_ID = re.compile(r"n[0-9]{8}")
_HEADING = re.compile(r"(class|label|categor(y|ie))?(e?s)?[ _]?(names?)?:?")


def name_classes(labels: Sequence[str], file: Address | None) -> Sequence[str]:
    """`file` has a line for each class: its name alone, counted from 0, or its id and then its names."""
    used = set(labels) - {""}
    if file:
        names = _read_names(file, used)
    elif used and all(map(_WORDNET_ID.fullmatch, used)):
        names = _wordnet_names(used)
    else:
        return labels
    if unknown := used - names.keys():
        if file:
            raise InputError(f"{file} names no class {min(unknown)!r}")
        raise InputError(f"give `classes`, a file that names each, for the unknown class {min(unknown)!r}")
    return [names.get(label, "") for label in labels]


def _read_names(file: Address, used: set[str]) -> dict[str, str]:
    lines = [line.strip() for line in read_text(file).split("\n") if line.strip()]
    if lines and lines[0].startswith(("[", "{")):
        raise InputError(f"{file} looks like JSON; write one class a line")

    fields = [re.split(r"[\s,;:]+", line, maxsplit=1) for line in lines]
    if all(len(pair) == 2 for pair in fields):
        lemmas = {pair[0]: pair[1] for pair in fields}
        if not used.isdisjoint(lemmas):  # otherwise the lines are names of several words
            return _first_names(lemmas, used, preferred={})

    if lines and _HEADING.fullmatch(lines[0].casefold()):
        raise InputError(f"{file} starts with the heading {lines[0]!r}, which would name class 0; remove it")
    names = {str(number): line for number, line in enumerate(lines)}
    counts = Counter(names[label].casefold() for label in used & names.keys())
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"{file} gives two classes the name {min(repeated)!r}, which would merge them; change one")
    return names


def _wordnet_names(used: set[str]) -> dict[str, str]:
    """ImageNet's thousand get the names that CLIP was published with, from open_clip. Others get WordNet's, from timm.

    Both are read as files, since importing either package imports torch.
    """
    tables = _folder_of("timm") / "data" / "_info"
    lemmas = dict(line.split("\t") for line in read_text(tables / "imagenet_synset_to_lemma.txt").splitlines())
    imagenet_ids = read_text(tables / "imagenet_synsets.txt").split()
    clip_names = runpy.run_path(str(_folder_of("open_clip") / "zero_shot_metadata.py"))["IMAGENET_CLASSNAMES"]
    return _first_names(lemmas, used, preferred=dict(zip(imagenet_ids, clip_names, strict=True)))


def _first_names(lemmas: Mapping[str, str], used: set[str], preferred: Mapping[str, str]) -> dict[str, str]:
    """Gives each id its preferred name, or else its first. Two classes that would share one keep all their names."""
    short = {key: preferred.get(key) or lemmas[key].partition(",")[0].strip() for key in used & lemmas.keys()}
    counts = Counter(name.casefold() for name in short.values())
    return {key: name if counts[name.casefold()] == 1 else lemmas[key] for key, name in short.items()}


def _folder_of(package: str) -> Path:
    spec = find_spec(package)
    assert spec is not None
    assert spec.origin is not None
    return Path(spec.origin).parent
