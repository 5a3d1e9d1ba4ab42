"""The GLUE tasks (Wang et al. 2019), as the publisher's TSV files or the hub's Parquet files."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from unskew.data import hub
from unskew.data.datasets.named_set import NamedSet
from unskew.data.formats import parquet
from unskew.data.listing import Listing, Terms, text_listing
from unskew.data.spelling import fold, tidy
from unskew.data.splits import TRAIN
from unskew.errors import InputError
from unskew.storage.paths import Place
from unskew.storage.reading import read_text


class GlueTask(NamedTuple):
    folder: str
    labels: Literal["classes", "positive or not", "numbers"] = "classes"


TASKS = {
    "cola": GlueTask("CoLA"),
    "sst2": GlueTask("SST-2"),
    "mrpc": GlueTask("MRPC", "positive or not"),
    "stsb": GlueTask("STS-B", "numbers"),
    "qqp": GlueTask("QQP", "positive or not"),
    "mnli": GlueTask("MNLI"),
    "qnli": GlueTask("QNLI"),
    "rte": GlueTask("RTE"),
    "wnli": GlueTask("WNLI"),
}
_FILE_PATTERNS = {
    TRAIN: ("train.tsv", "in_domain_train.tsv", "train-*.parquet"),
    "confirm": (
        "dev.tsv",
        "dev_matched.tsv",
        "*_domain_dev.tsv",
        "validation-*.parquet",
        "validation_matched-*.parquet",
    ),
}
"""For each part, the first pattern that matches any files is used."""
_TEXT_COLUMNS = (
    ("sentence1", "sentence2"),
    ("question1", "question2"),
    ("premise", "hypothesis"),
    ("#1 string", "#2 string"),
    ("question", "sentence"),
    ("sentence",),
)
_LABEL_COLUMNS = ("gold_label", "label", "score", "quality", "is_duplicate")
_COLA_COLUMNS = ["source", "label", "mark", "sentence"]
"""CoLA's files have no header."""


def named_task(task: str) -> NamedSet:
    folder = TASKS[task].folder
    return NamedSet(
        about=f"GLUE's {folder}",
        terms=Terms(source="Wang et al. 2019", labellers="the task's authors", licence="research use"),
        read=partial(_read, task),
        download=partial(hub.download_configuration, "nyu-mll/glue", task),
        form="glue",
        folder=f"glue/{folder}",
    )


def _read(task: str, root: Place, _cache: Place) -> Listing:
    """An item is its one or two texts, and then its label. The test sets have no labels, so confirm is the dev set."""
    items = []
    parts = []
    for part, patterns in _FILE_PATTERNS.items():
        for path in _first_matches(root, patterns):
            columns = parquet.parquet_columns(path) if path.suffix == parquet.SUFFIX else _read_tsv(path, task)
            examples = _examples(path, columns, task)
            items += examples
            parts += [part] * len(examples)
    return text_listing(items, "examples", root, parts=parts)


def _first_matches(root: Place, patterns: Sequence[str]) -> list[Place]:
    for pattern in patterns:
        if files := root.glob(pattern):
            return sorted(files)
    return []


def _read_tsv(path: Place, task: str) -> dict[str, list[str]]:
    """The files are split at tabs, and not read as CSV, because their quotation marks are part of the text."""
    lines = {number: line.split("\t") for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()}
    names = _COLA_COLUMNS
    if lines:
        first_line = min(lines)
        header = [fold(cell) for cell in lines[first_line]]
        if task != "cola" or "sentence" in header:
            names = header
            del lines[first_line]
    for number, cells in lines.items():
        if len(cells) != len(names):
            raise InputError(f"{path}, line {number}: expected {len(names)} cells with tabs between them")
    return {name: [cells[position] for cells in lines.values()] for position, name in enumerate(names)}


def _examples(path: Place, columns: Mapping[str, Sequence[Any]], task: str) -> list[list[str]]:
    text_columns = next((names for names in _TEXT_COLUMNS if set(names) <= columns.keys()), None)
    label_column = next((name for name in _LABEL_COLUMNS if name in columns), None)
    if not text_columns or not label_column:
        raise InputError(f"{path} has the columns {', '.join(columns)}, which are not those of a GLUE task")
    examples = []
    for row, cell in enumerate(columns[label_column]):
        label = fold(str(cell))
        if not _is_label(label, task):
            raise InputError(f"{path}: {label!r} is not a label of {task}")
        texts = [tidy(columns[name][row] or "") for name in text_columns]
        examples.append([*texts, label])
    return examples


def _is_label(label: str, task: str) -> bool:
    """Where a task has a positive class, that must be 1, so that it can be told from the other."""
    labels = TASKS[task].labels
    if labels == "numbers":
        try:
            return math.isfinite(float(label))
        except ValueError:
            return False
    if labels == "positive or not":
        return label in ("0", "1")
    return bool(label)
