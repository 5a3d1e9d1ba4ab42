"""The cache of finished scores, so that the same audit again resamples nothing."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from unskew.benchmarks.base import Evaluation
from unskew.engine.engine import Engine
from unskew.models.model import Model
from unskew.result import Change, Figure
from unskew.storage.files import atomic, digest, digest_of, read_shard
from unskew.storage.paths import Place


class Scored(NamedTuple):
    """One benchmark, for every model compared."""

    figures: list[Figure]
    changes: list[Change]
    details: pa.Table


class ScoreCache:
    def __init__(self, engine: Engine, models: Sequence[Model], reference: Model | None) -> None:
        self._root = engine.home.cache / "scores"
        self._models = [
            m and (m.label, engine.tower_key(m, "image"), engine.tower_key(m, "text")) for m in (reference, *models)
        ]

    def read(self, evaluation: Evaluation) -> Scored | None:
        if not (table := read_shard(self._path(evaluation))):
            return None
        figures, changes = json.loads(table.schema.metadata[b"unskew"])
        return Scored(
            [Figure.model_validate(row) for row in figures],
            [Change.model_validate(row) for row in changes],
            table.replace_schema_metadata(),
        )

    def write(self, evaluation: Evaluation, scored: Scored) -> Scored:
        rows = json.dumps([[row.model_dump() for row in part] for part in (scored.figures, scored.changes)])
        with atomic(self._path(evaluation)) as draft:
            pq.write_table(scored.details.replace_schema_metadata({"unskew": rows}), draft, write_page_checksum=True)
        return scored

    def _path(self, evaluation: Evaluation) -> Place:
        figures = [
            (target.name(evaluation.benchmark.id), evaluation.protocol_of(target)) for target in evaluation.targets
        ]
        items = evaluation.images.split, evaluation.images.column("id"), evaluation.protocol, evaluation.resampling
        return self._root / f"{digest_of(figures, items, self._models, _source_hash())}.parquet"


@cache
def _source_hash() -> str:
    """Scoring is cheap and a stale figure is not, so any change to this package starts afresh."""
    return digest(b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[2].rglob("*.py"))))
