"""From a caller's DataFrame or Arrow table to a plain table, which the readers of Parquet files understand."""

import sys
from collections import Counter
from collections.abc import Collection
from io import BytesIO
from typing import Any

import pyarrow as pa
from PIL.Image import Image

from unskew.data.formats.file_column import FILE_COLUMNS
from unskew.data.formats.tables import cell_text, column_name
from unskew.data.images.decoder import upright_rgb
from unskew.errors import InputError, first_line

_UNNAMED_INDEX = "__index_level_0__"
"""Arrow gives this name to a DataFrame's index that has none."""
_CLASS_NAMES = b"huggingface"
"""The Hugging Face hub keeps the names of numbered classes under this key of a table's metadata."""


def is_table(value: Any) -> bool:
    """Whether it is a DataFrame, an Arrow table, or another library's table that Arrow can read."""
    return hasattr(value, "__arrow_c_stream__") and hasattr(value, "columns")


def plain_table(given: Any, mapped_columns: Collection[str] = ()) -> pa.Table:
    """`mapped_columns` has the names to which the job's `columns` assigns one of the table's."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(given, pandas.DataFrame):
        table = _from_pandas(given)
        index_names = [str(name) for name in given.index.names if name is not None]
    else:
        table = pa.table(given)
        index_names = []
    if not len(table):
        raise InputError("the table has no rows")
    uses = Counter(map(column_name, table.column_names))
    if repeated := [name for name, count in uses.items() if count > 1]:
        raise InputError(f"the table has two columns named {repeated[0]!r}; drop or rename one")

    if _UNNAMED_INDEX in table.column_names and pa.types.is_integer(table[_UNNAMED_INDEX].type):  # mere row numbers
        table = table.drop_columns(_UNNAMED_INDEX)
    if not any(column_name(str(name)) in FILE_COLUMNS for name in mapped_columns):
        table = _with_file_column(table, index_names)
    metadata = {key: value for key, value in (table.schema.metadata or {}).items() if key == _CLASS_NAMES}
    return table.combine_chunks().replace_schema_metadata(metadata)


def _with_file_column(table: pa.Table, index_names: list[str]) -> pa.Table:
    """Where no column names the images, a column `id` does, or else the index."""
    names = [field.name for field in table.schema if not _may_hold_images(field.type)]
    if any(column_name(name) in FILE_COLUMNS for name in names) or "file" in map(column_name, table.column_names):
        return table
    candidates = [name for name in names if column_name(name) == "id"]
    if len(index_names) == 1:
        candidates += index_names
    if _UNNAMED_INDEX in names:
        candidates.append(_UNNAMED_INDEX)
    return table.rename_columns({candidates[0]: "file"}) if candidates else table


def _may_hold_images(kind: pa.DataType) -> bool:
    return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_struct(kind))


def _from_pandas(frame: Any) -> pa.Table:
    """The index becomes columns too. Arrow's own conversion refuses mixed cells, paths and images."""
    names = [str(name) for name in frame.columns]
    columns = [_column(frame.iloc[:, position]) for position in range(len(names))]
    for level, name in enumerate(frame.index.names):
        if name is None and frame.index.nlevels > 1:
            continue
        index_name = _UNNAMED_INDEX if name is None else str(name)
        if index_name not in names:
            names.append(index_name)
            columns.append(_column(frame.index.get_level_values(level).to_series()))
    return pa.table(columns, names=names)


def _column(series: Any) -> pa.Array:
    """Every kind of missing value becomes a null. A category counts as its value, and a range as its text."""
    cells = [None if is_missing else _cell(cell) for cell, is_missing in zip(series, series.isna(), strict=True)]
    try:
        return pa.array(cells)
    except (pa.ArrowException, OverflowError):
        return pa.array([None if cell is None else cell_text(cell) for cell in cells], pa.string())


def _cell(cell: Any) -> Any:
    if isinstance(cell, Image):
        return _as_png(cell)
    if getattr(cell, "ndim", 0) and not all(isinstance(item, str) for item in cell):  # a vector, and no captions
        return None
    return cell


def _as_png(image: Image) -> bytes:
    """It loses nothing, so the model sees the pixels that the image's own file would give."""
    file = BytesIO()
    try:
        upright_rgb(image).save(file, "PNG", compress_level=1)
    except (OSError, ValueError) as error:
        name = getattr(image, "filename", "") or "a Pillow image"
        raise InputError(f"cannot read {name} ({first_line(error)}); leave out its row") from None
    return file.getvalue()
