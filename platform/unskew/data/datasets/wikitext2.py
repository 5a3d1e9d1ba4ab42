"""WikiText-2 (Merity et al. 2016), as the publisher's text files or the hub's Parquet files."""

from pathlib import Path

from unskew.data import hub
from unskew.data.datasets.named_set import NamedSet
from unskew.data.formats.corpus import read_corpus
from unskew.data.listing import Listing, Terms
from unskew.data.splits import TRAIN
from unskew.errors import InputError
from unskew.storage.paths import Place

_SUFFIXES = (".txt", ".tokens", ".raw", ".parquet")


def _download(folder: Path) -> None:
    hub.download_configuration("Salesforce/wikitext", "wikitext-2-raw-v1", folder)


def _read(root: Place, _cache: Place) -> Listing:
    """The validation text is confirm. Without the training text, it is all that there is, and so is unsplit."""
    files = sorted(file for file in root.glob("*", deep=True) if file.name.endswith(_SUFFIXES))
    validation = next((file for file in files if "valid" in file.name), None)
    training = next((file for file in files if "train" in file.name), None)
    if validation is None:
        raise InputError(f"{root} lacks the validation text, such as valid.txt")
    if training is None:
        return read_corpus({validation: None})
    return read_corpus({validation: "confirm", training: TRAIN})


WIKITEXT2 = NamedSet(
    about="Wikipedia articles",
    terms=Terms(source="Merity et al. 2016", labellers="none", licence="reported as CC BY-SA"),
    read=_read,
    download=_download,
    form="corpus",
)
