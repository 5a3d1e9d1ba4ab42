"""The data sets that a job can name. Each has a file here with its terms, its download and its reader.

To add one, describe it as a `NamedSet` (named_set.py) and enter it in NAMED_SETS. Every command imports these files, so
they import heavy libraries only inside their functions.
"""

from dataclasses import replace

from unskew.data.datasets import (
    caltech101,
    celeba_dialog,
    crows_pairs,
    fairface,
    flickr8k,
    flickr30k,
    glue,
    portraits,
    stereoset,
    utkface,
    visogender,
    wikitext2,
)
from unskew.data.datasets.named_set import NamedSet
from unskew.data.listing import Listing
from unskew.storage.home import Home

NAMED_SETS: dict[str, NamedSet] = {
    "portraits": portraits.PORTRAITS,
    "portraits-small": portraits.PORTRAITS_SMALL,
    "fairface": fairface.FAIRFACE,
    "utkface": utkface.UTKFACE,
    "visogender": visogender.VISOGENDER,
    "flickr8k": flickr8k.FLICKR8K,
    "flickr30k": flickr30k.FLICKR30K,
    "celeba-dialog": celeba_dialog.CELEBA_DIALOG,
    "caltech101": caltech101.CALTECH101,
    "stereoset": stereoset.STEREOSET,
    "crows-pairs": crows_pairs.CROWS_PAIRS,
    "wikitext2": wikitext2.WIKITEXT2,
    **{f"glue-{task}": glue.named_task(task) for task in glue.TASKS},
}


def read_named(name: str, home: Home, *, download: bool = True) -> Listing:
    named = NAMED_SETS[name]
    root = named.locate(name, home, download=download)
    return replace(named.read(root, home.cache), terms=named.terms, layout="a named set")
