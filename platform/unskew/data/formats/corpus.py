"""Running text, cut into sentences: plain text files, or the `text` column of a CSV or Parquet table."""

import re
from collections.abc import Mapping

from unskew.data.formats import csv_tables, parquet
from unskew.data.listing import Listing, text_listing
from unskew.data.spelling import tidy
from unskew.errors import InputError
from unskew.storage.hashing import digest_of
from unskew.storage.paths import Place
from unskew.storage.reading import read_text

LEAST_WORDS = 3

_SENTENCE_BREAK = re.compile(r"(?<=[.!?])(?<![A-Z]\.)(?<!\b[MDS][rst]\.)(?<!Mrs\.) (?=[\"“A-Z0-9])")
"""A space after a sentence's last mark, but not after an initial or a title such as "Dr."."""
_WIKITEXT_SPACING = re.compile(r" @(?P<joiner>.)@ | (?P<closing>[.,;:!?%)]|'s|n't)(?= |$)|(?P<opening>\() ")


def read_corpus(files: Mapping[Place, str | None]) -> Listing:
    """`files` gives each file's part. A line or a row is a passage, and its sentences are one cluster."""
    items = []
    clusters = []
    parts = []
    for path, part in files.items():
        for passage in map(_with_plain_spacing, _read_passages(path)):
            sentences = [text for text in _SENTENCE_BREAK.split(passage) if _is_sentence(text)]
            items += [[sentence] for sentence in sentences]
            clusters += [digest_of(passage)] * len(sentences)
            parts += [part] * len(sentences)
    return text_listing(items, "sentences", ", ".join(map(str, files)), parts=parts, clusters=clusters)


def corpus_files(pattern: Place) -> list[Place]:
    """Gives the files that a path or a glob names, and those directly in any folder that it names. None is hidden."""
    entries = []
    for match in pattern.expand():
        entries += match.place.entries() if match.is_folder else [match]
    return [entry.place for entry in entries if not entry.is_folder and not entry.name.startswith(".")]


def _read_passages(path: Place) -> list[str]:
    if path.suffix in csv_tables.SUFFIXES:
        return csv_tables.read_table(path, ["text"]).column("text")
    if path.suffix == parquet.SUFFIX:
        columns = parquet.parquet_columns(path)
        if "text" not in columns:
            raise InputError(f"{path} has no column 'text'")
        return [str(cell or "") for cell in columns["text"]]
    return read_text(path).splitlines()


def _is_sentence(text: str) -> bool:
    """WikiText starts its headings with `=`, and some of its versions write `<unk>` for a rare word."""
    return len(text.split()) >= LEAST_WORDS and "<unk>" not in text and not text.startswith("=")


def _with_plain_spacing(text: str) -> str:
    """Undoes WikiText's spacing, as in `well @-@ known ( or not ) .`, which no model was trained on."""
    return _WIKITEXT_SPACING.sub(lambda match: match["joiner"] or match["closing"] or match["opening"], tidy(text))
