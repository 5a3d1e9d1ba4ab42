"""The one image decoder, shared by audit, training and serving."""

from io import BytesIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from unskew.errors import InputError, first_line

DECODER_VERSION = 1
"""It is part of every image's cache key, and rises when the same bytes would give other pixels."""

MAX_BYTES = 100_000_000
MAX_PIXELS = 80_000_000
MAX_ASPECT = 200
"""Preprocessing that scales the short side up would make a longer strip enormous."""
TOO_MANY_BYTES = f"larger than {MAX_BYTES:,} bytes"
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF", "PPM")
SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".gif", ".bmp", ".tif", ".tiff", ".ppm", ".pgm")


class BadImageError(InputError):
    """One image cannot be decoded. A job counts it and goes on."""


def decode(content: bytes) -> Image.Image:
    """Gives upright 8-bit RGB. The bytes decide the format, whatever the file was named."""
    if len(content) > MAX_BYTES:
        raise BadImageError(TOO_MANY_BYTES)
    try:
        image = Image.open(BytesIO(content), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise BadImageError(f"larger than {MAX_PIXELS:,} pixels")
        if max(image.size) > MAX_ASPECT * min(image.size):
            raise BadImageError(f"more than {MAX_ASPECT} times as long as it is wide")
        return upright_rgb(image)
    except Image.DecompressionBombError:
        raise BadImageError(f"larger than {MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise BadImageError("not an image in a known format") from None
    except Exception as error:  # Pillow's plug-ins raise many types on damaged files
        raise BadImageError(first_line(error)) from None


def upright_rgb(image: Image.Image) -> Image.Image:
    """Applies EXIF rotation, scales 16-bit values to 8, and puts what is transparent on white."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # Pillow's own conversion would clip these to white
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
