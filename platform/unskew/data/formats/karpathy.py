"""Karpathy's splits of COCO and Flickr, as in `dataset_coco.json`: a list of images, each with its sentences."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from unskew.data.formats.tables import Table, table_of_records
from unskew.errors import InputError
from unskew.storage.paths import Place

LAYOUT = "Karpathy's splits"


def is_karpathy(document: Mapping[str, Any]) -> bool:
    images = document.get("images")
    return isinstance(images, list) and any(isinstance(image, dict) and "sentences" in image for image in images[:1])


def read_karpathy(path: Place, document: Mapping[str, Any]) -> Table:
    """Gives the columns `file`, `caption` and `split`."""
    records = []
    for number, image in enumerate(document["images"], 1):
        try:
            file = "/".join(filter(None, (image.get("filepath"), image["filename"])))
            captions = [sentence.get("raw") or " ".join(sentence["tokens"]) for sentence in image["sentences"]]
            records.append((number, {"file": file, "caption": captions, "split": image["split"]}))
        except (KeyError, TypeError, AttributeError):
            raise InputError(f"{path}, image {number}: expected a filename, a split, and sentences") from None
    return replace(table_of_records(path, records, "image"), layout=LAYOUT, confirms_on_test_alone=True)
