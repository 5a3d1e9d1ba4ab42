"""Tells from the value of `--data` which forms of data it could hold. It opens no file."""

from collections.abc import Iterable

from unskew.cli.accepted_flags import IMAGES
from unskew.data.datasets import NAMED_SETS
from unskew.storage.paths import Place

FORMS_BY_SUFFIX = {
    ".txt": ("corpus", IMAGES),
    ".csv": (IMAGES, "pairs", "corpus"),
    ".tsv": (IMAGES, "pairs", "corpus"),
    ".json": ("triples", IMAGES),
    **dict.fromkeys((".jsonl", ".ndjson", ".tar", ".tgz", ".gz"), (IMAGES,)),
}
"""The forms of data that a file can hold, the likeliest first."""
OF_OTHER_PATHS = (IMAGES, "corpus")


def is_named_set(ref: str) -> bool:
    return ref.strip().casefold() in NAMED_SETS


def possible_forms(ref: str, wanted: Iterable[str]) -> list[str]:
    """Lists the forms that `ref` could hold, the likeliest first.

    `wanted` are the forms that the job reads. One that a plug-in defines could lie in any file.
    """
    if is_named_set(ref):
        return [NAMED_SETS[ref.strip().casefold()].form]
    built_in = {named.form for named in NAMED_SETS.values()}.union(*FORMS_BY_SUFFIX.values())
    of_plug_ins = [form for form in dict.fromkeys(wanted) if form not in built_in]
    return [*FORMS_BY_SUFFIX.get(Place(ref).suffix, OF_OTHER_PATHS), *of_plug_ins]
