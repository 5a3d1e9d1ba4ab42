"""Lasting copies of a caller's values. Each is named by its content, so the same value always has the same path."""

import hashlib
import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from unskew.data.spelling import visible
from unskew.data.text.prompt_files import EXACT_SUFFIX
from unskew.errors import InputError
from unskew.jobs.in_memory.frames import is_table
from unskew.storage.hashing import digest, digest_of
from unskew.storage.home import Home
from unskew.storage.paths import Place
from unskew.storage.writing import made_once

FOLDER = "given"
"""It is in the home and not in the cache, since a promotion needs the data that its candidate was audited on."""
ROWS_AT_ONCE = 8192


def is_list(value: Any) -> bool:
    """Whether it is a list, or another collection such as a pandas Series or an array."""
    is_collection = hasattr(value, "__len__") and hasattr(value, "__iter__")
    return is_collection and not isinstance(value, str | bytes | Mapping)


def store_table(table: pa.Table, home: Home) -> str:
    """Gives the path of a Parquet file."""
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    return _store_file("table.parquet", memoryview(sink.getvalue()), home)


def store_prompts(prompts: Any, home: Home) -> str:
    """Gives the path of a file from which each text is read back exactly."""
    if is_table(prompts):
        raise InputError("should be a list of texts, such as one column of this table, or a path")
    texts = _as_list(prompts)
    if not texts:
        raise InputError("the list holds no queries")
    for position, text in enumerate(texts):
        if not isinstance(text, str) or not visible(text).strip():
            raise InputError(f"each query should be a text that is not empty, and item {position} is {text!r:.60}")
    return _store_file(f"list{EXACT_SUFFIX}", json.dumps(sorted(set(texts)), indent=0).encode(), home)


def store_index(pair: Any, home: Home) -> str:
    """Gives the path of a folder with the ids and their vectors. It copies a block of the array at a time."""
    if not isinstance(pair, tuple | list) or len(pair) != 2 or not all(map(is_list, pair)):
        raise InputError("should be a path, or a pair of ids and an array with a row for each: (ids, vectors)")
    ids = _ids(pair[0])
    vectors = _vectors(pair[1])
    if len(ids) != len(vectors):
        raise InputError(f"it has {len(ids):,} ids and {len(vectors):,} vectors; each id needs one row")

    content = hashlib.sha256()
    for block in _blocks(vectors):
        content.update(block.data)
    folder = home.root / FOLDER / digest_of(ids, vectors.shape, _stored_type(vectors).str, content.hexdigest())

    def write(draft: Path) -> None:
        pq.write_table(pa.table({"id": ids}), draft / "ids.parquet")
        _write_npy(vectors, draft / "vectors.npy")

    made_once(folder, write)
    return str(folder)


def _store_file(name: str, content: bytes | memoryview, home: Home) -> str:
    folder: Place = home.root / FOLDER / digest(content)
    made_once(folder, lambda draft: (draft / name).write_bytes(content))
    return str(folder / name)


def _as_list(values: Any) -> list[Any]:
    """Gives Python's own values, and not those of NumPy, torch or Arrow."""
    if hasattr(values, "to_pylist"):
        return list(values.to_pylist())
    if hasattr(values, "tolist"):
        return list(values.tolist())
    return list(values)


def _ids(given: Any) -> list[str]:
    if isinstance(given, set | frozenset):
        raise InputError("its ids are a set, which has no order; give them in the order of the vectors")
    ids = []
    for row, image_id in enumerate(_as_list(given)):
        if not isinstance(image_id, str | Path | int | np.integer):
            raise InputError(
                f"id {row} is {image_id!r:.40}; the ids come first in the pair, and are texts or whole numbers"
            )
        ids.append(str(image_id))
    return ids


def _vectors(given: Any) -> NDArray[Any]:
    """An array, or a tensor on the CPU, is not copied."""
    torch = sys.modules.get("torch")
    if torch and isinstance(given, torch.Tensor):
        given = given.detach().cpu()
        if given.dtype == torch.bfloat16:  # NumPy has no such type
            given = given.float()
    try:
        vectors = np.asarray(given)
        if vectors.dtype == object:  # a table's column, with an array in each cell
            vectors = np.array(vectors.tolist(), np.float32)
    except (TypeError, ValueError, RuntimeError):
        raise InputError("its vectors should be rows of numbers, all of one length") from None
    if vectors.ndim != 2 or not vectors.size or vectors.dtype.kind not in "fi":
        raise InputError(f"its vectors should be numbers as (images, width), not {vectors.dtype} as {vectors.shape}")
    return vectors


def _stored_type(vectors: NDArray[Any]) -> np.dtype[Any]:
    return np.dtype(np.float16 if vectors.dtype == np.float16 else np.float32)


def _blocks(vectors: NDArray[Any]) -> Iterator[NDArray[Any]]:
    for start in range(0, len(vectors), ROWS_AT_ONCE):
        yield np.ascontiguousarray(vectors[start : start + ROWS_AT_ONCE], _stored_type(vectors))


def _write_npy(vectors: NDArray[Any], path: Path) -> None:
    header = {"descr": _stored_type(vectors).str, "fortran_order": False, "shape": vectors.shape}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for block in _blocks(vectors):
            file.write(block.data)
