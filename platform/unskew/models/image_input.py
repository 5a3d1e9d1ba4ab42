"""The images that a caller may give a loaded model."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL.Image import Image

from unskew.data.images.content import read_image
from unskew.data.images.decoder import decode, upright_rgb
from unskew.errors import InputError
from unskew.storage.paths import Place

ImageLike = Image | bytes | str | Path


def listed_images(images: ImageLike | Iterable[ImageLike]) -> Iterator[ImageLike]:
    return iter([images] if isinstance(images, ImageLike) else images)


def as_image(item: object) -> Image:
    """Decodes as an audit does, so that a served model sees what the audited one saw."""
    if isinstance(item, Image):
        return upright_rgb(item)
    if isinstance(item, str | Path):
        return decode(read_image(str(Place(Path.cwd()) / str(item))))
    if isinstance(item, bytes):
        return decode(item)
    raise InputError(f"encode_image takes Pillow images, bytes or paths, not {type(item).__name__}")
