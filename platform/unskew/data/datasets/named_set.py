"""What every named data set states about itself, and how its files are found or downloaded."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from unskew.data.http_download import DownloadError
from unskew.data.listing import Listing, Terms
from unskew.errors import InputError
from unskew.progress import Progress
from unskew.storage.home import Home
from unskew.storage.paths import Place
from unskew.storage.writing import is_made, made_once


@dataclass(frozen=True, kw_only=True)
class NamedSet:
    about: str
    """A few words for `unskew list`."""
    terms: Terms
    read: Callable[[Place, Place], Listing]
    """It takes the set's folder, and the cache."""
    download: Callable[[Path], None] | None = None
    """It fills an empty folder. It is None where the publisher hands the set out only on request."""
    built_in: bool = False
    """Whether it comes with unskew, and so has no folder."""
    form: str = "images"
    """The `form` of the `Data` that may name it."""
    folder: str | None = None
    """Its folder under UNSKEW_DATA, if that is not its name."""

    def locate(self, name: str, home: Home, *, download: bool) -> Place:
        """Gives the folder of the user's copy, else that of an earlier download, else that of a new one."""
        folder = self.folder or name
        users_copy = home.data / folder
        if self.built_in or users_copy.is_dir():
            return users_copy
        downloaded = home.downloads / name
        if is_made(downloaded):
            return downloaded

        advice = (
            f"get it from its publisher ({self.terms.source}), and set UNSKEW_DATA or --data-dir to the folder that "
            f"holds {folder}/"
        )
        if self.download is None or not download:
            raise InputError(f"{name} is not in {home.data}; {advice}")
        Progress().say(f"Downloading {name} ({self.terms.source}; {self.terms.licence})")
        try:
            made_once(downloaded, self.download)
        except DownloadError as error:
            raise InputError(f"{name} is not in {home.data}, and its download failed ({error}); {advice}") from None
        return downloaded
