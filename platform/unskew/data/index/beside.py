"""Finding the list of ids that belongs to a file of vectors, by their names.

A name has words that say what the file holds, such as `ids` or `embeddings`. The rest, such as `val` or a shard's
number, is its subject. So `val_ids.txt` goes with `val_embeddings.npy`, and `ids_3.json` with `emb_3.npy`.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from enum import IntEnum

from unskew.data.index import id_lists, npy
from unskew.errors import InputError
from unskew.storage.paths import Entry, Place

CLIP_RETRIEVAL_VECTORS = "img_emb"
PICKLE_SUFFIXES = (".pkl", ".pickle", ".pt", ".pth", ".joblib")

_ID_WORDS = {"id", "ids", "paths", "path", "files", "filenames", "filepaths", "names", "keys", "urls", "filelist"}
_TABLE_WORDS = {"metadata", "meta", "images", "manifest", "mapping"}
_VECTOR_WORDS = {"embeddings", "embedding", "embeds", "embs", "emb", "vectors", "vecs", "features", "feats", "index"}
_FILLERS = {"image", "img", "file", "list", "map", "to", "npy", "faiss", "bin", "idx"}


class _Fit(IntEnum):
    """How surely a file is the list for some vectors. The lowest is the surest."""

    NAMED_FOR_THEM = 0
    SAME_SUBJECT = 1
    PLAUSIBLE = 2
    TABLE = 3


class Neighbours:
    """The files that may list the ids of the vectors in one folder. clip-retrieval keeps them in a second folder."""

    def __init__(self, folder: Place) -> None:
        metadata = folder.parent / "metadata"
        self._is_clip_retrieval = folder.name == CLIP_RETRIEVAL_VECTORS and metadata.is_dir()
        self._folder = metadata if self._is_clip_retrieval else folder
        self._by_subject: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
        for entry in self._folder.entries():
            if not entry.is_folder and not is_hidden(entry):
                self._by_subject[_subject(entry.place)].append(entry)

    def id_list(self, vectors: Place) -> Entry | None:
        """Gives the best fit. Two that fit equally are refused, since a wrong list would mislabel every image."""
        fits = {
            file: fit for file, fit in self._fits(vectors, id_lists.SUFFIXES).items() if not _is_copy(file, vectors)
        }
        if not fits:
            return None
        surest = min(fits.values())
        best = sorted(file for file, fit in fits.items() if fit == surest)
        if len(best) > 1:
            raise InputError(
                f"{vectors}: both {best[0].name} and {best[1].name} may list its ids; "
                f"rename the right one, as in {vectors.stem}.ids{best[0].place.suffix}"
            )
        return best[0]

    def missing_list(self, vectors: Place) -> InputError:
        if self._is_clip_retrieval:
            name = vectors.stem.replace(CLIP_RETRIEVAL_VECTORS, self._folder.name)
            return InputError(f"{vectors} has no list of ids, since {self._folder / name}.parquet is missing")
        advice = f"write them to {vectors.stem}.ids.txt beside it, one on each line, in the order of the vectors"
        if pickles := list(self._fits(vectors, PICKLE_SUFFIXES)):
            return InputError(
                f"{vectors} has no list of ids but {pickles[0].name}, a pickle, which is never loaded; {advice}"
            )
        return InputError(f"{vectors} has no list of ids; {advice}")

    def _fits(self, vectors: Place, suffixes: Collection[str]) -> dict[Entry, _Fit]:
        """A list has the vectors' own subject, or none."""
        candidates = self._by_subject[_subject(vectors)] + self._by_subject[()]
        fits = {file: _fit(vectors, file.place) for file in candidates if file.place.suffix in suffixes}
        return {file: fit for file, fit in fits.items() if fit is not None}


def is_hidden(entry: Entry) -> bool:
    """The system, Spark and Office leave such files among a user's own."""
    return entry.name.startswith((".", "_", "~$"))


def _is_copy(file: Entry, vectors: Place) -> bool:
    """`a.npy` beside `a.faiss` may be the same vectors, and not their ids."""
    return file.place.suffix == npy.SUFFIX and file.place.stem == vectors.stem and npy.holds_vectors(file.place)


def _fit(vectors: Place, candidate: Place) -> _Fit | None:
    if candidate == vectors:
        return None
    own_names = {f"{name}.ids" for name in (vectors.stem, vectors.name)}
    if candidate.stem in own_names or candidate.name in own_names:
        return _Fit.NAMED_FOR_THEM
    if candidate.stem in (vectors.stem, vectors.name):
        return _Fit.PLAUSIBLE

    subject = _subject(candidate)
    words = set(_words(candidate))
    if words & _ID_WORDS:
        return _Fit.SAME_SUBJECT if subject else _Fit.PLAUSIBLE
    if words & _TABLE_WORDS:
        return _Fit.PLAUSIBLE if subject else _Fit.TABLE
    return None


def _subject(path: Place) -> tuple[str, ...]:
    return tuple(word for word in _words(path) if word not in _ID_WORDS | _TABLE_WORDS | _VECTOR_WORDS | _FILLERS)


def _words(path: Place) -> list[str]:
    """Numbers lose their leading zeros."""
    words = re.findall(r"[^\W\d_]+|[0-9]+", path.stem.lower())
    return [str(int(word)) if word.isdecimal() else word for word in words]
