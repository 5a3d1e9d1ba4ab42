"""`HOME/carried`, which holds the small local files that came with jobs, in folders named by their content.

They are not in the cache, since a sweep or a promotion may need the data that a model was made or judged on. So the
files of any job that makes or promotes a model stay. Those that only audits used go once none has for KEPT_DAYS.
"""

from collections.abc import Callable
from pathlib import Path

from unskew.storage.home import Home
from unskew.storage.locks import held
from unskew.storage.paths import Place
from unskew.storage.writing import atomic, is_made, made_once, unmake

KEPT_DAYS = 90
_SECONDS_IN_A_DAY = 86400
_EXPIRES = ".expires"
"""An empty file with this ending lies beside each folder that may go. Its time is that of the last use."""


def carry(home: Home, name: str, copy: Callable[[Path], object], *, for_good: bool) -> Place:
    """Gives the folder of this name, which `copy` fills if it is new. It also deletes the folders that have expired."""
    root = home.root / "carried"
    folder = root / name
    marker = root / f"{name}{_EXPIRES}"
    with held(root / ".lock"):
        if for_good:
            marker.remove()
        elif marker.exists() or not is_made(folder):
            with atomic(marker) as draft:
                draft.touch()
            _delete_expired(root, marker)
        made_once(folder, copy)
    return folder


def _delete_expired(root: Place, newest_marker: Place) -> None:
    """Ages go by the store's clock, which the newest marker shows."""
    used_at = {entry.place: entry.modified for entry in root.entries() if entry.name.endswith(_EXPIRES)}
    for marker, used in used_at.items():
        if used_at[newest_marker] - used > KEPT_DAYS * _SECONDS_IN_A_DAY:
            unmake(root / marker.stem)
            marker.remove()
