"""Caltech 101, which has a folder of images for each class of object."""

import hashlib
import io
import tarfile
import zipfile
from pathlib import Path

from unskew.data.datasets.named_set import NamedSet
from unskew.data.formats.detect import read_folder
from unskew.data.http_download import DownloadError, fetch
from unskew.data.listing import Listing, Terms
from unskew.storage.paths import Place

URL = "https://data.caltech.edu/records/mzrjq-6wc02/files/caltech-101.zip"
SHA256 = "331234750fc7f77520e50d9565e8b6907b03565e30320da1401130db08c61f91"
_CATEGORIES = "101_ObjectCategories"


def _download(folder: Path) -> None:
    """The images are in a tar file inside the publisher's zip file."""
    content = fetch(URL, max_bytes=200_000_000, deadline=3600)
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise DownloadError("the file is not the one that was published")
    with zipfile.ZipFile(io.BytesIO(content)) as outer:
        name = min((name for name in outer.namelist() if name.endswith(f"{_CATEGORIES}.tar.gz")), key=len)
        with outer.open(name) as inner, tarfile.open(fileobj=inner, mode="r|gz") as archive:
            archive.extractall(folder, filter="data")


def _read(root: Place, _cache: Place) -> Listing:
    """The folder of background images is no class."""
    categories = root / _CATEGORIES
    return read_folder(categories if categories.is_dir() else root, skip=("BACKGROUND_Google",))


CALTECH101 = NamedSet(
    about="objects, a folder per class",
    terms=Terms(source="Li, Andreetto, Ranzato and Perona", labellers="the authors", licence="reported as CC BY 4.0"),
    read=_read,
    download=_download,
)
