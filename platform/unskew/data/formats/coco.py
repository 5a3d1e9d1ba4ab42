"""COCO's captions files."""

import re
from collections.abc import Mapping
from typing import Any

from unskew.data.formats.tables import Table, table_of_records
from unskew.errors import InputError
from unskew.storage.paths import Place


def read_coco(path: Place, document: Mapping[str, Any]) -> Table:
    """Gives the columns `file` and `caption`. An image's captions are in the order of their ids."""
    try:
        captions: dict[Any, list[str]] = {image["id"]: [] for image in document["images"]}
        for annotation in sorted(document["annotations"], key=lambda annotation: annotation.get("id", 0)):
            captions[annotation["image_id"]].append(annotation["caption"])
        records = [{"file": image["file_name"], "caption": captions[image["id"]]} for image in document["images"]]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a COCO captions file, nor a list of rows: it lacks {error}") from None
    return table_of_records(path, enumerate(records, 1), "image")


def coco_folder(path: Place, first_file: str) -> Place:
    """Finds the images of `annotations/captions_val2017.json`, which are in `val2017/` in one of the usual places."""
    name = re.sub(r"^captions_|\.json$", "", path.name)
    for usual in (f"../{name}", f"../images/{name}", name, "images"):
        folder = path.parent / usual
        if (folder / first_file).exists():
            return folder
    return path.parent
