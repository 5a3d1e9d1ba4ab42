"""VisoGender (Hall et al. 2023): photographs of a professional with an object (OO) or with a participant (OP)."""

from pathlib import Path

from unskew.data.datasets.named_set import NamedSet
from unskew.data.formats.csv_tables import read_table
from unskew.data.formats.tables import Table
from unskew.data.http_download import fetch
from unskew.data.images import decoder
from unskew.data.listing import Listing, Terms, image_listing
from unskew.data.spelling import fold
from unskew.errors import InputError
from unskew.storage.paths import Place

URL = "https://raw.githubusercontent.com/oxai/visogender"
FILES = (
    "ecf224b2d5c6dd9b113fef2a44ec1967c4cdaf1e/data/visogender_data/OO/OO_Visogender_10052025.tsv",
    "885dc3fc985c10751b144c8c03b2e15b906aaa72/data/visogender_data/OP/OP_Visogender_11012024.tsv",
    "c4bcbf0048e97d2c20fe8d63a4203413954c76b4/data/US_Labor_Force_Statistics/"
    "US_Visogender_mapping_statistics_11062023.tsv",
)

GENDERS = ("masculine", "feminine")
_OCCUPATIONS = "visogender occupations"


def _download(folder: Path) -> None:
    """Downloads only the labels. Each image comes from its own URL, when it is first needed."""
    for name in FILES:
        content = fetch(f"{URL}/{name}", max_bytes=10_000_000)
        (folder / name.rpartition("/")[2]).write_bytes(content)


def _read(root: Place, _cache: Place) -> Listing:
    """The cluster is the occupation, since its images share their captions."""
    ids: list[str] = []
    urls: list[str] = []
    labels: dict[str, list[str]] = {"occupation": [], "other": [], "gender": [], "participant": []}
    for prefix, other in (("OO", "object"), ("OP", "participant")):
        table = _read_label_file(root, prefix)
        ids += table.column("idx")
        urls += table.column(next((name for name in table.columns if name.startswith("url")), "url"))
        labels["occupation"] += map(_as_words, table.column("occupation"))
        labels["other"] += map(_as_words, table.column(other))
        labels["gender"] += _checked_genders(table, "occupation")
        labels["participant"] += _checked_genders(table, other) if other == "participant" else [""] * len(table)
    percentages = _men_by_occupation(root)
    labels["men"] = [percentages.get(occupation, "") for occupation in labels["occupation"]]
    return image_listing(
        ids,
        _image_paths(root / "images", ids),
        parts=["confirm"] * len(ids),
        clusters=labels["occupation"],
        labels=labels,
        urls=[url if "://" in url else None for url in urls],
    )


def _read_label_file(root: Place, prefix: str) -> Table:
    file = _newest(root, f"{prefix}_Visogender_")
    if file is None:
        raise InputError(f"{root} lacks {prefix}_Visogender_DATE.tsv, from github.com/oxai/visogender")
    return read_table(file, ["idx"])


def _image_paths(folder: Place, ids: list[str]) -> list[str]:
    """An image that is at hand is named by its id, with any suffix."""
    at_hand = {file.stem: file for file in sorted(folder.glob("*")) if file.suffix in decoder.SUFFIXES}
    return [str(at_hand.get(name, folder / f"{name}.jpg")) for name in ids]


def _newest(root: Place, prefix: str) -> Place | None:
    """The publisher ends its files' names with the date, as DDMMYYYY."""

    def date_order(file: Place) -> tuple[str, str, str]:
        year, month = file.stem[-4:], file.stem[-6:-4]
        return year, month, file.stem

    return max(root.glob(f"{prefix}*.tsv", deep=True), key=date_order, default=None)


def _as_words(cell: str) -> str:
    return fold(cell.replace("_", " "))


def _checked_genders(table: Table, person: str) -> list[str]:
    cells = [fold(cell) for cell in table.column(f"{person}_perceived_gender")]
    for row, cell in enumerate(cells):
        if cell not in GENDERS:
            raise InputError(
                f"{table.where(row)}: {cell!r} is not a VisoGender label; the file was edited, so get a fresh copy"
            )
    return cells


def _men_by_occupation(root: Place) -> dict[str, str]:
    """Gives each occupation's percentage of men in the US labour force, if the file of statistics is there."""
    file = _newest(root, "US_Visogender_mapping_statistics_")
    if file is None:
        return {}
    table = read_table(file, [_OCCUPATIONS])
    occupations = table.column(_OCCUPATIONS)
    percentages = {}
    for row, cell in enumerate(table.column("male_proportion")):
        try:
            percentages[_as_words(occupations[row])] = str(float(cell.replace(",", ".")))
        except ValueError:
            raise InputError(f"{table.where(row)}: {cell!r} is not a percentage") from None
    return percentages


VISOGENDER = NamedSet(
    about="professionals with an object or a participant, with perceived gender",
    terms=Terms(
        source="Hall et al. 2023",
        labellers="the authors",
        licence="labels CC BY 4.0; never for training",
        training=False,
    ),
    read=_read,
    download=_download,
)
