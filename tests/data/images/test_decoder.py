from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from unskew.data.images.decoder import BadImageError, decode


def saved(image, kind, **options):
    image.save(buffer := BytesIO(), kind, **options)
    return buffer.getvalue()


RED = Image.new("RGB", (8, 4), (255, 0, 0))


@pytest.mark.parametrize(
    ("content", "colour"),
    [
        (saved(RED.convert("CMYK"), "JPEG"), (255, 0, 0)),
        (saved(RED.convert("P"), "GIF"), (255, 0, 0)),
        (saved(RED, "WEBP", lossless=True), (255, 0, 0)),
        (saved(Image.new("L", (8, 4), 90), "PNG"), (90, 90, 90)),
        (saved(Image.fromarray(np.full((4, 8), 32768, np.uint16)), "PNG"), (128, 128, 128)),
        (saved(Image.new("RGBA", (8, 4), (0, 0, 0, 0)), "PNG"), (255, 255, 255)),
        (saved(Image.new("P", (8, 4), 0), "PNG", transparency=0), (255, 255, 255)),
    ],
    ids=["cmyk", "palette", "webp", "grey", "16-bit", "alpha", "palette-alpha"],
)
def test_every_mode_becomes_rgb(content, colour):
    image = decode(content)
    assert (image.mode, image.size) == ("RGB", (8, 4))
    assert image.getpixel((2, 2)) == pytest.approx(colour, abs=2)


def test_exif_rotation_is_applied():
    image, exif = RED.copy(), Image.Exif()
    image.paste((0, 0, 255), (0, 0, 4, 4))
    exif[0x0112] = 6  # the left edge is the top
    upright = decode(saved(image, "PNG", exif=exif))
    assert (upright.size, upright.getpixel((0, 0)), upright.getpixel((0, 7))) == ((4, 8), (0, 0, 255), (255, 0, 0))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (saved(Image.effect_noise((64, 64), 50), "JPEG")[:900], "truncated"),
        (b"<html>Not found</html>", "not an image"),
        (b"", "not an image"),
        (b"P5 9000 9000 255 ", "pixels"),
        (b"P5 90000 90000 255 ", "pixels"),
        (b"P5 90000 1 255 ", "times as long"),
    ],
    ids=["truncated", "html", "empty", "huge", "bomb", "strip"],
)
def test_a_bad_file_gives_its_reason(content, reason):
    with pytest.raises(BadImageError, match=reason):
        decode(content)
