"""Reading and shrinking the images that the local pages show."""

import io

from unskew.data.http_download import is_url
from unskew.data.images.content import read_image
from unskew.data.images.decoder import decode
from unskew.errors import InputError

READS_AT_ONCE = 8


def read_if_at_hand(source: str | None) -> bytes | None:
    """Gives None for an image that has no path, is missing or cannot be read. It downloads no URL."""
    if not source or is_url(source):
        return None
    try:
        return read_image(source)
    except InputError:
        return None


def small_jpeg(content: bytes, pixels: int, quality: int) -> bytes | None:
    """Gives an upright copy with no metadata and no side over `pixels`, or None if the content is no image."""
    try:
        image = decode(content)
    except InputError:
        return None
    image.thumbnail((pixels, pixels))
    image.info.clear()  # Pillow would copy a JPEG's comment
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=quality, optimize=True)
    return jpeg.getvalue()
