"""FairFace (Kärkkäinen and Joo 2021), as the publisher's label files and folders, or as the hub's Parquet files."""

from dataclasses import replace
from pathlib import Path

from unskew.data import hub
from unskew.data.datasets.named_set import NamedSet
from unskew.data.formats.csv_tables import read_table
from unskew.data.formats.detect import Reader, shards_among
from unskew.data.formats.folders import visible_files
from unskew.data.formats.tables import Table
from unskew.data.formats.utkface_names import AGE_RANGES
from unskew.data.listing import Listing, Terms, image_listing
from unskew.data.spelling import fold
from unskew.data.splits import TRAIN
from unskew.errors import InputError
from unskew.storage.paths import Place

REPO = "HuggingFaceM4/FairFace"
COMMIT = "54d573cdb8b5af490ba8da9da2799628f6e5c496"
FILES = (
    "0.25/train-00000-of-00002-d405faba4f4b9b85.parquet",
    "0.25/train-00001-of-00002-dd3cb68164727418.parquet",
    "0.25/validation-00000-of-00001-951dbd63c8724ee1.parquet",
)

GROUPS = {
    "gender": ("Female", "Male"),
    "race": ("Black", "East Asian", "Indian", "Latino_Hispanic", "Middle Eastern", "Southeast Asian", "White"),
    "age": AGE_RANGES,
}
_LABEL_FILES = {"fairface_label_train.csv": TRAIN, "fairface_label_val.csv": "confirm"}


def _download(folder: Path) -> None:
    hub.download_files(REPO, COMMIT, FILES, folder)


def _read(root: Place, cache: Place) -> Listing:
    label_files = {root / name: part for name, part in _LABEL_FILES.items() if (root / name).exists()}
    if not label_files:
        return _read_parquet_files(root, cache)
    ids: list[str] = []
    parts: list[str] = []
    labels: dict[str, list[str]] = {attribute: [] for attribute in GROUPS}
    for file, part in label_files.items():
        table = read_table(file, ["file"])
        ids += [cell.replace("\\", "/") for cell in table.column("file")]
        parts += [part] * len(table)
        for attribute in GROUPS:
            labels[attribute] += _checked_groups(table, attribute)
    return image_listing(ids, [f"{root}/{name}" for name in ids], parts=parts, labels=labels)


def _read_parquet_files(root: Place, cache: Place) -> Listing:
    """The hub has every face twice, cropped with a margin of 0.25 and of 1.25. Only the first is read."""
    shards = shards_among(visible_files(root, skip=("1.25",)))
    if not shards:
        raise InputError(f"{root} holds neither fairface_label_val.csv nor fairface_label_train.csv")
    listing = Reader(cache).read_files(shards)
    attributes = [attribute for attribute in GROUPS if attribute in listing.labels.column_names]
    return replace(listing, labels=listing.labels.select(attributes))


def _checked_groups(table: Table, attribute: str) -> list[str]:
    """The column in the publisher's spelling. Any other label means that the file was damaged."""
    known = {fold(group): group for group in ("", *GROUPS[attribute])}
    cells = table.column(attribute)
    for cell in dict.fromkeys(cells):
        if fold(cell) not in known:
            cause = "a spreadsheet probably turned it into a date" if attribute == "age" else "the file was edited"
            raise InputError(
                f"{table.where(cells.index(cell))}: {cell!r} is not a FairFace {attribute}; {cause}: get a fresh copy"
            )
    return [known[fold(cell)] for cell in cells]


FAIRFACE = NamedSet(
    about="faces, with perceived gender, race and age",
    terms=Terms(source="Kärkkäinen and Joo 2021", labellers="crowd workers", licence="CC BY 4.0"),
    read=_read,
    download=_download,
)
