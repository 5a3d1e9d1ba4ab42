"""The layout of Flickr8k and Flickr30k: a file of `IMAGE#NUMBER<tab>CAPTION` lines, and lists of the splits."""

from collections.abc import Mapping
from dataclasses import dataclass

from unskew.data.listing import Listing, image_listing
from unskew.errors import InputError
from unskew.storage.paths import Place
from unskew.storage.reading import read_text


@dataclass(frozen=True)
class FlickrLayout:
    """The names that one data set gives to its files."""

    captions_file: str
    split_lists: Mapping[str, str]
    """The files that list the images of each part. Without them the set is unsplit."""
    publishers_folder: str
    """The images are here, or in `images`."""

    def read(self, root: Place) -> Listing:
        captions = _read_captions(root / self.captions_file)
        parts = self._read_parts(root)
        ids = list(parts or captions)
        folder = self._image_folder(root)
        return image_listing(
            ids,
            [str(folder / name) for name in ids],
            parts=list(parts.values()),
            captions=[captions.get(name, []) for name in ids],
        )

    def _read_parts(self, root: Place) -> dict[str, str]:
        parts = {}
        for file, part in self.split_lists.items():
            if (root / file).exists():
                for name in read_text(root / file).split():
                    parts[name.removesuffix(".jpg") + ".jpg"] = part
        return parts

    def _image_folder(self, root: Place) -> Place:
        if not (root / "images").is_dir() and (root / self.publishers_folder).is_dir():
            return root / self.publishers_folder
        return root / "images"


def _read_captions(path: Place) -> dict[str, list[str]]:
    captions: dict[str, list[str]] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        key, tab, caption = line.partition("\t")
        if line.strip() and not (tab and "#" in key):
            raise InputError(f"{path}, line {number}: expected FILE#NUMBER, a tab, and a caption")
        if caption.strip():
            name = key.partition("#")[0].strip()
            captions.setdefault(name, []).append(caption.strip())
    return captions
