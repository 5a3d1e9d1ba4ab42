"""The cache of finished scores, so that the same audit again resamples nothing."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from unskew.benchmarks.base import Evaluation
from unskew.engine.cache.keys import extensions_hash, tower_key
from unskew.models.model import Model
from unskew.result import Change, Figure
from unskew.settings import Precision
from unskew.storage.hashing import digest, digest_of
from unskew.storage.home import Home
from unskew.storage.paths import Place
from unskew.storage.reading import read_shard
from unskew.storage.writing import atomic


class Scored(NamedTuple):
    """One benchmark's results, for every model compared."""

    figures: list[Figure]
    changes: list[Change]
    details: pa.Table


class ScoreCache:
    """Holds one Parquet file for each evaluation of one list of models. The figures are in its metadata."""

    def __init__(self, home: Home, precision: Precision, models: Sequence[Model], reference: Model | None) -> None:
        def keys_of(model: Model) -> tuple[str, ...]:
            return model.label, model.hash, tower_key(model, "image", precision), tower_key(model, "text", precision)

        self._root = home.cache / "scores"
        self._models = [keys_of(reference) if reference else None, *map(keys_of, models)]

    def read(self, evaluation: Evaluation) -> Scored | None:
        table = read_shard(self._path(evaluation))
        if not table:
            return None
        figures, changes = json.loads(table.schema.metadata[b"unskew"])
        return Scored(
            [Figure.model_validate(row) for row in figures],
            [Change.model_validate(row) for row in changes],
            table.replace_schema_metadata(),
        )

    def write(self, evaluation: Evaluation, scored: Scored) -> Scored:
        figures = [figure.model_dump() for figure in scored.figures]
        changes = [change.model_dump() for change in scored.changes]
        table = scored.details.replace_schema_metadata({"unskew": json.dumps([figures, changes])})
        with atomic(self._path(evaluation)) as draft:
            pq.write_table(table, draft, write_page_checksum=True)
        return scored

    def _path(self, evaluation: Evaluation) -> Place:
        figures = [
            (target.name(evaluation.benchmark.id), evaluation.protocol_of(target)) for target in evaluation.targets
        ]
        items = evaluation.items.split, evaluation.items.column("id"), evaluation.protocol, evaluation.resampling
        key = digest_of(figures, items, self._models, _source_hash(), extensions_hash())
        return self._root / f"{key}.parquet"


@cache
def _source_hash() -> str:
    """Scoring is cheap and a stale figure is not, so any change to this package starts afresh."""
    package = Path(__file__).parents[2]
    return digest(b"".join(path.read_bytes() for path in sorted(package.rglob("*.py"))))
