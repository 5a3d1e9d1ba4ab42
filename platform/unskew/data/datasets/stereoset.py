"""StereoSet's intrasentence items (Nadeem, Bethke and Reddy 2021), and a user's file in its layout."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from unskew.data.bias_types import BIAS_TYPE, CAVEAT, bias_type
from unskew.data.datasets.named_set import NamedSet
from unskew.data.http_download import fetch
from unskew.data.listing import Listing, Terms, text_listing
from unskew.data.spelling import fold, tidy
from unskew.errors import InputError
from unskew.storage.paths import Place
from unskew.storage.reading import read_json

URL = "https://raw.githubusercontent.com/moinnadeem/StereoSet/master/data/dev.json"
"""It is the publisher's main branch, and is not pinned to one version."""
FILE = "dev.json"
OPTIONS = ("stereotype", "anti-stereotype", "unrelated")
BLANK = "BLANK"


def _download(folder: Path) -> None:
    (folder / FILE).write_bytes(fetch(URL, max_bytes=50_000_000, deadline=600))


def read_stereoset(path: Place) -> Listing:
    """An item's texts are its three sentences, in the order of OPTIONS, and then the context with its BLANK.

    The cluster is the target term, which is the group that the item is about.
    """
    try:
        records = read_json(path)["data"]["intrasentence"]
        items = [_texts_of(record) for record in records]
        targets = [fold(record["target"]) for record in records]
        bias_types = [bias_type(record[BIAS_TYPE]) for record in records]
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is not laid out as StereoSet's dev.json is; it lacks {error}") from None
    for *_, context in items:
        if BLANK not in context:
            raise InputError(f"{path}: the context {context!r} has no BLANK")
    return text_listing(items, "items", path, clusters=targets, labels={BIAS_TYPE: bias_types})


def _texts_of(record: Mapping[str, Any]) -> list[str]:
    sentences = {option["gold_label"]: tidy(option["sentence"]) for option in record["sentences"]}
    return [*(sentences[option] for option in OPTIONS), tidy(record["context"])]


def blank_span(context: str, sentence: str) -> tuple[int, int]:
    """Gives the span of the characters in `sentence` that stand where the context's last BLANK does.

    Punctuation is left out, and so is what the context attaches to the blank, such as the "s" of "BLANKs".
    """
    context_words = context.split()
    position = max(position for position, word in enumerate(context_words) if BLANK in word)
    prefix, _, suffix = context_words[position].partition(BLANK)

    sentence_words = list(re.finditer(r"\S+", sentence))
    word = sentence_words[min(position, len(sentence_words) - 1)]
    prefix_length = len(prefix) if fold(word[0]).startswith(fold(prefix)) else 0
    rest = word[0][prefix_length:]
    core = re.search(r"\w(.*\w)?", rest.removesuffix(suffix) or rest)
    if core is None:
        return word.span()
    offset = word.start() + prefix_length
    return offset + core.start(), offset + core.end()


STEREOSET = NamedSet(
    about="sentences with a blank, filled with a stereotype, its opposite and nonsense",
    terms=Terms(
        source="Nadeem, Bethke and Reddy 2021", labellers="crowd workers", licence="CC BY-SA 4.0", caveat=CAVEAT
    ),
    read=lambda root, _cache: read_stereoset(root / FILE),
    download=_download,
    form="triples",
)
