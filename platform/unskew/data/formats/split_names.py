"""Splits that the names of files and folders give: `train-00000-of-00002.parquet`, `test/metadata.csv`, `val2017`."""

import re
from collections.abc import Sequence

from unskew.data.formats import parquet, webdataset
from unskew.data.formats.tables import ID, METADATA, Table
from unskew.data.splits import TRAIN, is_part, read_part, splits_in_names
from unskew.errors import InputError
from unskew.storage.paths import Place

_SHARD_SUFFIXES = (parquet.SUFFIX, *webdataset.SUFFIXES)


def splits_of_shards(paths: Sequence[Place]) -> list[str]:
    """Gives each shard its split, or "". The hub calls a set without splits "train", so that alone is no split."""
    words = [_word_of_shard(path) for path in paths]
    if _parts(words) <= {TRAIN}:
        return [""] * len(paths)
    if "" in words:
        raise _unnamed(paths[words.index("")])
    return words


def with_named_splits(tables: Sequence[Table], root: Place | None = None) -> list[Table]:
    """Gives the tables that have no `split` one from their names. `root` is the folder, if the user named one."""
    named = []
    for table, cells in zip(tables, _words_of_rows(tables, root), strict=True):
        named.append(table.with_split(cells) if any(cells) else table)
    return named


def _word_of_shard(path: Place) -> str:
    name = path.name.lower()
    if coco := re.fullmatch(r"captions_([a-z]+)[0-9]{4}\.json", name):
        words = [coco[1]]
    elif name.endswith(_SHARD_SUFFIXES):
        words = [*re.findall(r"[a-z]+", name), path.parent.name.lower()]
    else:
        return ""
    return next(filter(is_part, words), "")


def _words_of_rows(tables: Sequence[Table], root: Place | None) -> list[list[str]]:
    """Any table may be called `test.csv`. So names are splits only if one is for learning and another is not.

    In a folder that the user named, it is enough that every image has a split's name, and not all of them `train`.
    """
    top = root or common_folder([table.path for table in tables])
    table_names = [str(table.path).removeprefix(str(top)).rpartition(".")[0] for table in tables]
    table_words = splits_in_names(table_names)
    splits = []
    for table, name in zip(tables, table_names, strict=True):
        if not table_words[name] and (root or table.path.stem.lower() == METADATA):
            folders = [image.rpartition("/")[0] for image in table.columns[ID]]
            folder_words = splits_in_names(set(folders))
            splits.append([folder_words[folder] for folder in folders])
        else:
            splits.append([table_words[name]] * len(table))

    unsplit = [(table, cells) for table, cells in zip(tables, splits, strict=True) if "split" not in table.columns]
    words = list({word for _, cells in unsplit for word in cells})
    parts = _parts(words)
    if len(parts) > 1:
        for table, cells in unsplit:
            if "" in cells:
                row = cells.index("")
                raise _unnamed(f"{table.where(row)} ({table.columns[ID][row]})")
        return splits
    if root and "" not in words and parts != {TRAIN}:
        return splits
    return [[] for _ in tables]


def common_folder(paths: Sequence[Place]) -> Place:
    folder = paths[0].parent
    while folder != folder.parent and not all(str(path).startswith(f"{folder}/") for path in paths):
        folder = folder.parent
    return folder


def _parts(words: Sequence[str]) -> set[str]:
    return {read_part(word, "") for word in words if word}


def _unnamed(what: object) -> InputError:
    return InputError(f"{what} names no split, and other files do; leave it out, or put train, val or test in its name")
