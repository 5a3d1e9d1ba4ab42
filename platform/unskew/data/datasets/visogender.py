"""VisoGender (Hall et al. 2023), from its publisher's label files."""

from collections.abc import Iterable

from unskew.data.formats.tables import Table, read_table
from unskew.data.images import decoder
from unskew.data.listing import Listing, make_listing
from unskew.data.spelling import fold
from unskew.errors import InputError
from unskew.storage.paths import Place

GENDERS = ("masculine", "feminine")
_OCCUPATIONS = "visogender occupations"


def read_visogender(root: Place) -> Listing:
    """An image is `images/IDX.jpg`, or else at its URL. The cluster is the occupation, which its captions share."""
    folder = root / "images"
    files: Iterable[Place] = folder.glob("*")
    at_hand = {file.stem: file for file in sorted(files, key=str) if file.suffix.lower() in decoder.SUFFIXES}
    ids: list[str] = []
    urls: list[str] = []
    labels: dict[str, list[str]] = {name: [] for name in ("occupation", "other", "gender", "participant")}
    for prefix, other in (("OO", "object"), ("OP", "participant")):
        if (file := _newest(root, f"{prefix}_Visogender_")) is None:
            raise InputError(f"{root} lacks {prefix}_Visogender_DATE.tsv, from github.com/oxai/visogender")
        table = read_table(file, ["idx"])
        ids += table.column("idx")
        urls += table.column(next((name for name in table.columns if name.startswith("url")), "url"))
        labels["occupation"] += map(_words, table.column("occupation"))
        labels["other"] += map(_words, table.column(other))
        labels["gender"] += _genders(table, "occupation")
        labels["participant"] += _genders(table, other) if prefix == "OP" else [""] * len(table.lines)
    shares = _men_by_occupation(root)
    return make_listing(
        ids,
        [str(at_hand.get(name, folder / f"{name}.jpg")) for name in ids],
        parts=["confirm"] * len(ids),
        clusters=labels["occupation"],
        labels=labels | {"men": [shares.get(occupation, "") for occupation in labels["occupation"]]},
        urls=[url if "://" in url else None for url in urls],
    )


def _newest(root: Place, prefix: str) -> Place | None:
    """The publisher dates its files as DDMMYYYY."""
    files: Iterable[Place] = root.glob(f"{prefix}*.tsv", deep=True)
    return max(files, key=lambda f: (f.stem[-4:], f.stem[-6:-4], f.stem), default=None)


def _words(cell: str) -> str:
    return fold(cell.replace("_", " "))


def _genders(table: Table, person: str) -> list[str]:
    cells = list(map(fold, table.column(f"{person}_perceived_gender")))
    for row, cell in enumerate(cells):
        if cell not in GENDERS:
            raise InputError(
                f"{table.where(row)}: {cell!r} is no VisoGender label; the file was edited, so get a fresh copy"
            )
    return cells


def _men_by_occupation(root: Place) -> dict[str, str]:
    """Each occupation's percentage of men in the US labour force."""
    if (file := _newest(root, "US_Visogender_mapping_statistics_")) is None:
        return {}
    table = read_table(file, [_OCCUPATIONS])
    shares = {}
    for row, (occupation, cell) in enumerate(
        zip(table.column(_OCCUPATIONS), table.column("male_proportion"), strict=True)
    ):
        try:
            shares[_words(occupation)] = str(float(cell.replace(",", ".")))
        except ValueError:
            raise InputError(f"{table.where(row)}: {cell!r} is no percentage") from None
    return shares
