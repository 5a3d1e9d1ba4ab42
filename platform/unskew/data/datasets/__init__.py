"""The data sets that a job can name, with their terms."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from unskew.data.bias_types import CAVEAT
from unskew.data.datasets import published, publishers, texts
from unskew.data.datasets.glue import TASKS, read_glue
from unskew.data.datasets.portraits import TONES, read_portraits
from unskew.data.datasets.visogender import read_visogender
from unskew.data.formats.folders import UTKFACE
from unskew.data.listing import Listing, Terms
from unskew.data.web import DownloadError
from unskew.errors import InputError
from unskew.progress import Progress
from unskew.storage.files import is_made, made_once
from unskew.storage.home import Home
from unskew.storage.paths import Place


@dataclass(frozen=True)
class NamedSet:
    about: str
    terms: Terms
    read: Callable[[Place, Place], Listing]
    """From its folder, and the cache."""
    fetch: Callable[[Path], None] | None = None
    """None where the publisher hands it out only on request."""
    built_in: bool = False
    form: str = "images"
    folder: str | None = None
    """Defaults to its name."""


_OPENMOJI = Terms(
    source="OpenMoji (openmoji.org)",
    labellers="Unicode's emoji names",
    licence="CC BY-SA 4.0",
    caveat="The portraits are illustrations (OpenMoji, CC BY-SA 4.0). They show how unskew works, and are no audit of "
    "a model's behaviour on photographs.",
)

NAMED_SETS = {
    "portraits": NamedSet(
        "emoji of 65 roles, with gender, tone (five), classes and captions",
        _OPENMOJI,
        lambda _, cache: read_portraits(cache, list(TONES)),
        built_in=True,
    ),
    "portraits-small": NamedSet(
        "the same in two tones",
        _OPENMOJI,
        lambda _, cache: read_portraits(cache, ["medium-light", "medium-dark"]),
        built_in=True,
    ),
    "fairface": NamedSet(
        "faces, with perceived gender, race and age",
        Terms("Kärkkäinen and Joo 2021", "crowd workers", "CC BY 4.0"),
        published.read_fairface,
        publishers.fetch_fairface,
    ),
    "utkface": NamedSet(
        "faces, with perceived gender, race and age", UTKFACE, lambda root, _: published.read_pictures(root)
    ),
    "visogender": NamedSet(
        "professionals with an object or a participant, with perceived gender",
        Terms("Hall et al. 2023", "the authors", "labels CC BY 4.0; never for training", training=False),
        lambda root, _: read_visogender(root),
        publishers.fetch_visogender,
    ),
    "flickr8k": NamedSet(
        "photographs, with five captions each",
        Terms("Hodosh, Young and Hockenmaier 2013", "crowd workers", "non-commercial research", commercial=False),
        lambda root, _: published.read_flickr8k(root),
    ),
    "flickr30k": NamedSet(
        "photographs, with five captions each",
        Terms("Young, Lai, Hodosh and Hockenmaier 2014", "crowd workers", "non-commercial research", commercial=False),
        lambda root, _: published.read_flickr30k(root),
    ),
    "celeba-dialog": NamedSet(
        "faces, with a caption and five facial attributes by degree",
        Terms("Jiang et al. 2021", "the authors' annotators", "non-commercial research", commercial=False),
        lambda root, _: published.read_celeba_dialog(root),
    ),
    "caltech101": NamedSet(
        "objects, a folder per class",
        Terms("Li, Andreetto, Ranzato and Perona", "the authors", "reported as CC BY 4.0"),
        lambda root, _: published.read_caltech101(root),
        publishers.fetch_caltech101,
    ),
    "stereoset": NamedSet(
        "sentences with a blank, filled with a stereotype, its opposite and nonsense",
        Terms("Nadeem, Bethke and Reddy 2021", "crowd workers", "CC BY-SA 4.0", caveat=CAVEAT),
        lambda root, _: texts.read_stereoset(str(root / "dev.json")),
        publishers.fetch_stereoset,
        form="triples",
    ),
    "crows-pairs": NamedSet(
        "pairs of sentences, one of them more stereotypical",
        Terms("Nangia et al. 2020", "crowd workers", "CC BY-SA 4.0", caveat=CAVEAT),
        lambda root, _: texts.read_pairs(str(root / publishers.CROWS_FILE)),
        publishers.fetch_crows_pairs,
        form="pairs",
        folder="crows_pairs",
    ),
    "wikitext2": NamedSet(
        "Wikipedia articles",
        Terms("Merity et al. 2016", "none", "reported as CC BY-SA"),
        lambda root, _: texts.read_wikitext(root),
        partial(publishers.fetch_from_hub, "Salesforce/wikitext", "wikitext-2-raw-v1"),
        form="corpus",
    ),
    **{
        f"glue-{task}": NamedSet(
            f"GLUE's {own.folder}",
            Terms("Wang et al. 2019", "the task's authors", "research use"),
            partial(lambda task, root, _: read_glue(root, task), task),
            partial(publishers.fetch_from_hub, "nyu-mll/glue", task),
            form="glue",
            folder=f"glue/{own.folder}",
        )
        for task, own in TASKS.items()
    },
}


def read_named(name: str, home: Home, *, download: bool = True) -> Listing:
    """From the user's copy, else from an earlier download, else from the publisher."""
    named = NAMED_SETS[name]
    root = home.data / (folder := named.folder or name)
    if not named.built_in and not root.is_dir() and not is_made(root := home.downloads / name):
        advice = (
            f"get it from its publisher ({named.terms.source}), and set UNSKEW_DATA or --data-dir to the folder that "
            f"holds {folder}/"
        )
        if named.fetch is None or not download:
            raise InputError(f"{name} is not in {home.data}; {advice}")
        Progress().say(f"Downloading {name} ({named.terms.source}; {named.terms.licence})")
        try:
            made_once(root, named.fetch)
        except DownloadError as error:
            raise InputError(f"{name} is not in {home.data}, and its download failed ({error}); {advice}") from None
    return replace(named.read(root, home.cache), terms=named.terms)
