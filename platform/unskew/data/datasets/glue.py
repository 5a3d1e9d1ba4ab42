"""The GLUE tasks (Wang et al. 2019), as the publisher's TSV files or the Hugging Face hub's Parquet files."""

import math
from typing import NamedTuple

from unskew.data.datasets.texts import parquet_columns, text_listing
from unskew.data.listing import Listing
from unskew.data.spelling import fold, tidy
from unskew.data.splits import TRAIN
from unskew.errors import InputError
from unskew.storage.files import read_text
from unskew.storage.paths import Place


class GlueTask(NamedTuple):
    folder: str
    metric: str
    """The usual one."""


TASKS = {
    "cola": GlueTask("CoLA", "matthews"),
    "sst2": GlueTask("SST-2", "accuracy"),
    "mrpc": GlueTask("MRPC", "f1"),
    "stsb": GlueTask("STS-B", "pearson"),
    "qqp": GlueTask("QQP", "f1"),
    "mnli": GlueTask("MNLI", "accuracy"),
    "qnli": GlueTask("QNLI", "accuracy"),
    "rte": GlueTask("RTE", "accuracy"),
    "wnli": GlueTask("WNLI", "accuracy"),
}
_FILES = {
    TRAIN: ("train.tsv", "in_domain_train.tsv", "train-*.parquet"),
    "confirm": (
        "dev.tsv",
        "dev_matched.tsv",
        "*_domain_dev.tsv",
        "validation-*.parquet",
        "validation_matched-*.parquet",
    ),
}
_TEXTS = (
    ("sentence1", "sentence2"),
    ("question1", "question2"),
    ("premise", "hypothesis"),
    ("#1 string", "#2 string"),
    ("question", "sentence"),
    ("sentence",),
)
_LABELS = ("gold_label", "label", "score", "quality", "is_duplicate")
_COLA = ["source", "label", "mark", "sentence"]


def read_glue(root: Place, task: str) -> Listing:
    """An item is its one or two texts, and then its label. The test sets have no labels, so confirm is the dev set."""
    items, parts = [], []
    for part, patterns in _FILES.items():
        found = next(filter(None, (sorted(map(str, root.glob(pattern))) for pattern in patterns)), [])
        for path in found:
            own = _items(path, parquet_columns(path) if path.endswith(".parquet") else _columns(path, task), task)
            items += own
            parts += [part] * len(own)
    return text_listing(items, "examples", root, parts=parts)


def _columns(path: str, task: str) -> dict[str, list[str]]:
    """Quotation marks there are part of the text."""
    rows = [(number, line.split("\t")) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    named = rows and (task != "cola" or "sentence" in map(fold, rows[0][1]))
    names = list(map(fold, rows.pop(0)[1])) if named else _COLA
    if odd := [number for number, cells in rows if len(cells) != len(names)]:
        raise InputError(f"{path}, line {odd[0]}: expected {len(names)} cells with tabs between them")
    return {name: [cells[place] for _, cells in rows] for place, name in enumerate(names)}


def _items(path: str, columns: dict[str, list[str]], task: str) -> list[list[str]]:
    texts = next((names for names in _TEXTS if set(names) <= columns.keys()), None)
    label = next((name for name in _LABELS if name in columns), None)
    if not texts or not label:
        raise InputError(f"{path} has the columns {', '.join(columns)}, which are not those of a GLUE task")
    rows = zip(*(columns[name] for name in texts), columns[label], strict=True)
    items = [[*(tidy(text or "") for text in own), fold(str(due))] for *own, due in rows]
    for *_, due in items:
        try:
            if (
                not due
                or (task == "stsb" and not math.isfinite(float(due)))
                or (TASKS[task].metric == "f1" and due not in "01")
            ):
                raise ValueError
        except ValueError:
            raise InputError(f"{path}: {due!r} is no label of {task}") from None
    return items
