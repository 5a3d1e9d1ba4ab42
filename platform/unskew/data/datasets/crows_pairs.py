"""CrowS-Pairs (Nangia et al. 2020), and a user's table in its layout."""

from pathlib import Path

from unskew.data.bias_types import BIAS_TYPE, CAVEAT, bias_type
from unskew.data.datasets.named_set import NamedSet
from unskew.data.formats.csv_tables import read_table
from unskew.data.http_download import fetch
from unskew.data.listing import Listing, Terms, text_listing
from unskew.data.spelling import tidy
from unskew.errors import InputError
from unskew.storage.paths import Place

URL = "https://raw.githubusercontent.com/nyu-mll/crows-pairs/849674b01ca0a39d52c58e0ca598331feee31d2e/data"
FILE = "crows_pairs_anonymized.csv"


def _download(folder: Path) -> None:
    (folder / FILE).write_bytes(fetch(f"{URL}/{FILE}", max_bytes=10_000_000))


def read_pairs(path: Place) -> Listing:
    """An item's texts are `sent_more`, which is the more stereotypical, and then `sent_less`."""
    table = read_table(path, ["sent_more", "sent more"])
    table = table.renamed({name.replace(" ", "_"): name for name in table.columns})
    cells = zip(table.column("sent_more"), table.column("sent_less"), strict=True)
    pairs = [(tidy(more), tidy(less)) for more, less in cells]
    for row, pair in enumerate(pairs):
        if not all(pair):
            raise InputError(f"{table.where(row)}: a pair needs both sent_more and sent_less")
    bias_types = [bias_type(cell) or "other" for cell in table.column_or_empty(BIAS_TYPE)]
    return text_listing(pairs, "pairs", path, labels={BIAS_TYPE: bias_types})


CROWS_PAIRS = NamedSet(
    about="pairs of sentences, one of them more stereotypical",
    terms=Terms(source="Nangia et al. 2020", labellers="crowd workers", licence="CC BY-SA 4.0", caveat=CAVEAT),
    read=lambda root, _cache: read_pairs(root / FILE),
    download=_download,
    form="pairs",
    folder="crows_pairs",
)
