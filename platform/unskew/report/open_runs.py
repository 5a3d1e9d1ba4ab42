"""Opens the finished runs that `unskew report` is given."""

from collections.abc import Sequence

from unskew.errors import InputError
from unskew.report.finished_run import Result
from unskew.report.meanings import with_meanings
from unskew.result import Document
from unskew.result_file import RESULT_FILE
from unskew.storage.paths import Place, place_of


def read_runs(paths: Sequence[str]) -> dict[str, Document]:
    """Gives each run's result once, by its folder's name, or by its whole path if any two folders share a name."""
    folders = list(dict.fromkeys(map(_folder_of, paths)))
    for folder in folders:
        if not (folder / RESULT_FILE).is_file():
            raise InputError(f"{folder} holds no {RESULT_FILE}, so it is no finished run")
    names = [folder.name for folder in folders]
    if len(set(names)) < len(names):
        names = [str(folder) for folder in folders]
    return {name: with_meanings(Result(folder).parsed) for name, folder in zip(names, folders, strict=True)}


def _folder_of(path: str) -> Place:
    """A run may be named by its folder, by its result file, or through a link."""
    folder = place_of(path.removesuffix(RESULT_FILE) or ".", "a run")
    return folder if folder.is_remote else Place(folder.local.resolve())
