"""CelebA's attribute file, as its publisher has it or as CSV, with the files of splits and identities beside it."""

import re
from dataclasses import replace

from unskew.data.formats.file_column import FILE_COLUMNS
from unskew.data.formats.tables import Table, column_name
from unskew.data.spelling import fold
from unskew.errors import InputError
from unskew.storage.paths import Place
from unskew.storage.reading import read_start, read_text

LAYOUT = "CelebA's attribute file"
_YES_OR_NO = {"1": "yes", "-1": "no"}
_SPLITS = {"0": "train", "1": "val", "2": "test"}
_SPACED_ROW = re.compile(r"\s*+[^\s,;|]+\.[a-zA-Z]{3,4}( ++-?1)++\s*")


def is_spaced_text(path: Place) -> bool:
    """Whether it has a count or none, a line of names, and then a file's name with 1 or -1 for each."""
    if path.suffix != ".txt":
        return False
    lines = [line for line in read_start(path).decode("utf-8-sig", "replace").splitlines() if line.strip()]
    below_count = lines[1:] if lines and lines[0].strip().isdecimal() else lines
    return [bool(_SPACED_ROW.fullmatch(line)) for line in below_count[:2]] == [False, True]


def is_attribute_file(path: Place) -> bool:
    return path.name.lower().startswith("list_attr_celeb") or is_spaced_text(path)


def read_spaced_text(path: Place) -> Table:
    """The names have no heading for the first column, which holds the file."""
    lines = [(number, line.split()) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    first_words = lines[0][1]
    stated_count = int(lines.pop(0)[1][0]) if len(first_words) == 1 and first_words[0].isdecimal() else None
    headings = [column_name(word) for word in lines.pop(0)[1]]
    has_file_heading = len(headings) == len(lines[0][1]) and headings[0] in FILE_COLUMNS
    names = ["file", *headings[1:]] if has_file_heading else ["file", *headings]
    for number, words in lines:
        if len(words) != len(names):
            raise InputError(f"{path}, line {number}: expected a file's name and {len(names) - 1} values")
    columns = {name: [words[position] for _, words in lines] for position, name in enumerate(names)}
    table = Table(path, columns, [number for number, _ in lines])
    if stated_count in (None, len(table)):
        return table
    return replace(table, notes=(f"{path} says that it has {stated_count} rows, and has {len(table)}.",))


def as_celeba(table: Table, file_column: str) -> Table:
    """Shows 1 and -1 as yes and no, takes the splits from the partition file, and makes each identity a cluster."""
    columns = {}
    for name, cells in table.columns.items():
        is_flag = set(cells) <= {*_YES_OR_NO, ""} and name not in ("partition", "split")
        columns[name] = [_YES_OR_NO.get(cell, "") for cell in cells] if is_flag else cells
    table = replace(table, columns=columns, layout=LAYOUT)
    if "partition" in columns and "split" not in columns:
        table = table.renamed({"split": "partition"})
    table = _with_column_beside(table, file_column, "split", "list_eval_partition")
    table = _with_column_beside(table, file_column, "cluster", "identity_celeba")
    if "split" in table.columns:
        table = table.with_columns({"split": [_SPLITS.get(cell, cell) for cell in table.columns["split"]]})
    return table


def image_folder(path: Place) -> Place:
    """The publisher keeps the attributes in `Anno/`, and the images in `Img/`."""
    usual = path.parent / "../Img/img_align_celeba"
    return usual if path.parent.name == "Anno" and usual.is_dir() else path.parent


def _with_column_beside(table: Table, file_column: str, name: str, stem: str) -> Table:
    """Adds a column from a file that has an image's name and one value on each line, if there is such a file."""
    folders = [table.path.parent]
    if table.path.parent.name == "Anno":
        folders.append(table.path.parent / "../Eval")
    files = [file for folder in folders for file in folder.glob("*") if file.stem.lower() == stem]
    files = [file for file in files if file.suffix in (".txt", ".csv", ".tsv")]
    if not files or name in table.columns:
        return table
    values = {}
    for line in read_text(files[0]).split("\n"):
        words = re.findall(r'[^\s,;|"]+', line)
        if len(words) > 1:
            values[_image_key(words[-2])] = words[-1]
    keys = [_image_key(cell) for cell in table.columns[file_column]]
    if missing := [row for row, key in enumerate(keys) if key not in values]:
        raise InputError(f"{table.where(missing[0])}: {files[0]} does not list this image; add it, or move that file")
    table = table.with_columns({name: [values[key] for key in keys]})
    return replace(table, other_files=(*table.other_files, str(files[0])))


def _image_key(name: str) -> str:
    """The same images are published as JPEG and as PNG."""
    return fold(re.split(r"[/\\]", name)[-1].partition(".")[0])
