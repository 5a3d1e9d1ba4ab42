"""The ids of an index: which column holds them, and how they are spelt."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from unskew.data.formats.file_column import FILE_COLUMNS, id_of
from unskew.data.formats.tables import cell_text, column_name
from unskew.errors import InputError
from unskew.storage.paths import Place

_NAMES = (*FILE_COLUMNS, "id", "_id", "uid", "uuid", "key", "name", "uri")
ID_COLUMNS = (*_NAMES, *(f"{name}s" for name in _NAMES))
"""The first of these that a table has holds its ids. A file's name precedes `id`, as in a table of labels."""

_MAY_NEED_RESPELLING = r"[^ -~]|[\\?#@\[\]]|^ | $|^H|^ht*T|^httP|^https?S"
"""It spares most ids the slow step. A URL changes only for its secrets, or for capitals in its scheme."""


def id_column(path: Place, names: Iterable[str]) -> str:
    """Chooses among a table's columns, and gives the name as the table spells it."""
    by_folded_name = {column_name(name): name for name in names}
    for name in ID_COLUMNS:
        if name in by_folded_name:
            return by_folded_name[name]
    others = ", ".join(list(by_folded_name.values())[:10]) or "no column of text or whole numbers"
    raise InputError(f"{path} needs a column of ids named id, file, path or url, and has {others}")


def as_text(path: Place, values: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Turns a column of ids into the text that a CSV would hold."""
    if pa.types.is_floating(values.type) or isinstance(values.type, pa.UuidType):
        return pa.array(map(cell_text, values.to_pylist()), pa.string())
    try:
        texts = values.cast(pa.string()).fill_null("")
    except pa.ArrowException:
        raise InputError(f"{path}: ids should be UTF-8 text or whole numbers, and these are {values.type}") from None
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def as_data_spells(ids: pa.Array) -> pa.Array:
    """Spells ids as `file_column.with_paths` spells those of a table of labels."""
    is_unusual = pc.match_substring_regex(ids, _MAY_NEED_RESPELLING)
    respelt = [id_of(name.strip()) for name in ids.filter(is_unusual).to_pylist()]
    return pc.replace_with_mask(ids, is_unusual, pa.array(respelt, pa.string())) if respelt else ids


def without_leading_dot(ids: pa.Array) -> pa.Array:
    """`./a.jpg` and `a.jpg` are one image."""
    if not pc.any(pc.starts_with(ids, "./")).as_py():
        return ids
    return pc.replace_substring_regex(ids, r"^(\./)+", "")
