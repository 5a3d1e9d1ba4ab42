"""`results:FILE`: a search as it ran in production, known only from a log of what it returned."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from unskew.compute import Ability
from unskew.data.formats.search_log import SearchLog, read_log
from unskew.errors import InputError
from unskew.models.family import Family, Reference, Source
from unskew.models.files.hub import Files
from unskew.models.model import Base, Identity
from unskew.models.patches.kinds import Patch
from unskew.storage.hashing import digest_of, signature
from unskew.storage.paths import Place


class SearchLogFamily(Family):
    """A log covers all that shaped the results: filters, approximate search and re-ranking."""

    name = "results"
    description = "is a log of search results"
    abilities = frozenset({Ability.REPLAY})
    scheme = "results:"
    needs_scheme = True
    takes_files = True
    runs_on = "log"

    def split(self, ref: str) -> Reference:
        return Reference(self.scheme, ref.removeprefix(self.scheme))

    def locate(self, source: Source) -> Base:
        source.refuse_processor()
        file = Path(source.ref.removeprefix(self.scheme))
        if not file.is_file():
            raise InputError(f"{file} should be one table, with the columns query, rank, and id or file")
        return Base(self, Files(file.parent, (file.name,)))

    def origin(self, base: Base) -> str:
        return str(base.weights.paths[0])

    def identify(self, base: Base) -> Identity:
        results = digest_of(sorted(self.log(base).results.items()))
        return Identity(image=results, text=results)

    def log(self, base: Base) -> SearchLog:
        [file] = base.here().weights.paths
        return _read(file, signature(file))

    def open(self, base: Base, patches: Sequence[Patch], typed_urls: Collection[str] = ()) -> Any:
        raise InputError(f"{base} is a log of search results, which can only be audited")

    def export(self, base: Base, patches: Sequence[Patch], folder: Path) -> int | None:
        raise InputError(f"{base} is a log of search results, which can only be audited")


@lru_cache(maxsize=8)
def _read(file: Path, content: str) -> SearchLog:
    """A log is read once, until its `content` changes."""
    return read_log(Place(file))
