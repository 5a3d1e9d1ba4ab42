"""COCO's captions files."""

import re
from collections.abc import Mapping
from typing import Any

from unskew.data.formats.records import table_of
from unskew.data.formats.tables import Table
from unskew.errors import InputError
from unskew.storage.paths import Place


def read_coco(path: str, document: Mapping[str, Any]) -> Table:
    try:
        captions: dict[Any, list[str]] = {image["id"]: [] for image in document["images"]}
        for annotation in sorted(document["annotations"], key=lambda annotation: annotation.get("id", 0)):
            captions[annotation["image_id"]].append(annotation["caption"])
        records = [{"file": image["file_name"], "caption": captions[image["id"]]} for image in document["images"]]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a COCO captions file, nor a list of rows: it lacks {error}") from None
    return table_of(path, enumerate(records, 1), "image")


def coco_folder(path: str, first_file: str) -> str:
    """Where the images of `annotations/captions_val2017.json` are: `val2017/`, in one of the usual places."""
    name, own = re.sub(r"^captions_|\.json$", "", path.rpartition("/")[2]), str(Place(path).parent)
    places = (str(Place(own) / place) for place in (f"../{name}", f"../images/{name}", name, "images"))
    return next((place for place in places if (Place(place) / first_file).find()), own)
