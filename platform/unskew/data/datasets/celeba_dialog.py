"""CelebA-Dialog (Jiang et al. 2021): CelebA's faces, with captions. Its publisher hands it out only on request."""

from typing import Any

from unskew.data.datasets.named_set import NamedSet
from unskew.data.listing import Listing, Terms, image_listing
from unskew.data.spelling import fold
from unskew.data.splits import TRAIN
from unskew.errors import InputError
from unskew.storage.paths import Place
from unskew.storage.reading import read_json, read_text

DEGREES = ("bangs", "eyeglasses", "no_beard", "smiling", "young")
"""The facial attributes, each labelled from 0 to 5."""


def _read(root: Place, _cache: Place) -> Listing:
    captions = read_json(root / "captions.json")
    columns = _read_annotations(root / "combined_annotation.txt")
    ids = columns.pop("img_name")
    parts = _read_parts(root / "list_eval_partition.txt")
    folder = _image_folder(root)
    return image_listing(
        ids,
        [str(folder / name) for name in ids],
        parts=[parts.get(name) for name in ids],
        captions=[_captions_in(captions.get(name)) for name in ids],
        labels=columns,
    )


def _read_annotations(path: Place) -> dict[str, list[str]]:
    wanted = ["img_name", *DEGREES]
    rows = _read_words(path)
    header = [fold(name) for name in rows.pop(0)] if rows else []
    if not set(wanted) <= set(header) or any(len(row) != len(header) for row in rows):
        raise InputError(f"{path} should have the columns {', '.join(wanted)} on every line, separated by spaces")
    return {name: [row[header.index(name)] for row in rows] for name in wanted}


def _read_parts(path: Place) -> dict[str, str]:
    """CelebA's partition file marks its training images with 0. Without the file, the set is unsplit."""
    if not path.exists():
        return {}
    return {row[0]: TRAIN if row[-1] == "0" else "confirm" for row in _read_words(path)}


def _read_words(path: Place) -> list[list[str]]:
    return [line.split() for line in read_text(path).split("\n") if line.strip()]


def _image_folder(root: Place) -> Place:
    for name in ("img_align_celeba", "image"):
        if (root / name).is_dir():
            return root / name
    return root / "images"


def _captions_in(record: Any) -> list[str]:
    caption = record.get("overall_caption") if isinstance(record, dict) else None
    if isinstance(caption, str) and caption.strip():
        return [caption.strip()]
    return []


CELEBA_DIALOG = NamedSet(
    about="faces, with a caption and five facial attributes by degree",
    terms=Terms(
        source="Jiang et al. 2021",
        labellers="the authors' annotators",
        licence="non-commercial research",
        commercial=False,
    ),
    read=_read,
)
