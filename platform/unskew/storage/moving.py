"""Keeps a local home whole when it is moved or copied.

MLflow stores the place of every run and model as an absolute URI, and has no call that changes one. They are changed
here with SQLite itself, which is also quick enough to do whenever a home is opened.
"""

import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from unskew.errors import InputError
from unskew.storage.locks import held
from unskew.storage.paths import Place
from unskew.storage.reading import read_json
from unskew.storage.writing import atomic

MLFLOW_FILE = "mlflow.db"
OPTUNA_FILE = "optuna.db"
ARTIFACTS = "artifacts"
EXPERIMENT = "unskew"
FORMER_TAG = "unskew.former_homes"
"""The experiment's tag that lists, as JSON, the folders in which the home has been."""

_WAIT_SECONDS = 20
_URI_COLUMNS = (
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


class _Update(NamedTuple):
    statement: str
    values: tuple[Any, ...]


def sqlite_uri(file: Path) -> str:
    """SQLAlchemy decodes a URI's path, and ends it at a `?`. A `#` or an `@` would mislead other readers of URIs."""
    return "sqlite:///" + re.sub(r"[%?#@]", lambda mark: f"%{ord(mark[0]):02X}", str(file))


def settle(root: Path) -> None:
    """Makes the home at `root` hold its databases, and MLflow's point into it. A settled home is only read."""
    _gather_databases(root)
    if not (root / MLFLOW_FILE).is_file():
        return
    with closing(sqlite3.connect(root / MLFLOW_FILE, _WAIT_SECONDS)) as database, database:
        if any(_updates(database, root)):
            database.execute("BEGIN IMMEDIATE")  # another job may be doing the same
            for statement, values in list(_updates(database, root)):
                database.execute(statement, values)


def former_roots(root: Path) -> list[Path]:
    """The folders in which the home at `root` has been."""
    tags = _column(root / MLFLOW_FILE, f"SELECT value FROM experiment_tags WHERE key = '{FORMER_TAG}'")
    return [Path(former) for tag in tags for former in json.loads(tag)]


def relocated(value: Any, formers: Sequence[Path], root: Path) -> Any:
    """Copies a JSON value, so that each path into one of `formers` leads into `root`, if `root` has what it names."""
    if isinstance(value, dict):
        return {key: relocated(item, formers, root) for key, item in value.items()}
    if isinstance(value, list):
        return [relocated(item, formers, root) for item in value]
    if not isinstance(value, str):
        return value
    for former in sorted(formers, reverse=True):  # a folder comes before any that holds it
        # A model's reference may have a scheme before its path.
        if match := re.fullmatch(rf"(?P<scheme>[^/]*[:@])?{re.escape(str(former))}(?P<inside>/.*)", value):
            path = f"{root}{match['inside']}"
            with suppress(InputError):
                if Place(path).expand():
                    return (match["scheme"] or "") + path
    return value


def _updates(database: sqlite3.Connection, root: Path) -> Iterator[_Update]:
    """Yields the statements that would make MLflow's database point into `root`."""
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'experiment_tags'").fetchone():
        return
    row = database.execute(
        "SELECT experiment_id, artifact_location FROM experiments WHERE name = ?", (EXPERIMENT,)
    ).fetchone()
    if not row:
        return
    experiment, location = row
    if not re.fullmatch(rf"file://.*/{ARTIFACTS}", location):
        return
    tag = database.execute(
        "SELECT value FROM experiment_tags WHERE key = ? AND experiment_id = ?", (FORMER_TAG, experiment)
    ).fetchone()
    formers: list[str] = json.loads(tag[0]) if tag else []

    recorded = _path_of(location).parent
    if recorded in (root, root.resolve()):  # a link to the home is no new place
        root = recorded
    else:
        formers = sorted({*formers, str(recorded)} - {str(root)})
        yield _Update(
            "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
            ((root / ARTIFACTS).as_uri(), experiment),
        )
        yield _Update(
            "INSERT OR REPLACE INTO experiment_tags (key, value, experiment_id) VALUES (?, ?, ?)",
            (FORMER_TAG, json.dumps(formers), experiment),
        )
    for former in formers:
        yield from _artifact_updates(database, Path(former, ARTIFACTS).as_uri(), (root / ARTIFACTS).as_uri())


def _artifact_updates(database: sqlite3.Connection, old: str, new: str) -> Iterator[_Update]:
    """Files that did not come along with the database are still read where they are, until they do."""
    for table, column in _URI_COLUMNS:
        rows = database.execute(f"SELECT rowid, {column} FROM {table} WHERE instr({column}, ?) = 1", (f"{old}/",))
        for row, uri in rows.fetchall():
            moved = new + uri.removeprefix(old)
            if _is_there(moved) or not _is_there(uri):
                yield _Update(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (moved, row))


def _path_of(uri: str) -> Path:
    return Path(unquote(uri.removeprefix("file://"), errors="surrogateescape"))


def _is_there(uri: str) -> bool:
    with suppress(OSError):  # the original may be in another user's folder
        return _path_of(uri).exists()
    return False


def _gather_databases(root: Path) -> None:
    """Copies in the databases that lie outside, because the home's path once went into their URIs unescaped.

    The stray files stay, since a home with a similar path may use them too.
    """
    has_mlflow = (root / MLFLOW_FILE).exists()
    if has_mlflow and ((root / OPTUNA_FILE).exists() or _as_misread(str(root)) == root):
        return
    folder_by_run = {} if has_mlflow else _recorded_runs(root)
    for folder in dict.fromkeys([str(root), *folder_by_run.values()]):
        if _as_misread(folder) == Path(folder):
            continue
        stray_optuna = _as_misread(f"{folder}/{OPTUNA_FILE}")
        if (root / ".optuna.lock").exists() and _column(stray_optuna, "SELECT study_name FROM studies"):
            _copy_database(stray_optuna, root / OPTUNA_FILE)
        stray_mlflow = _as_misread(f"{folder}/{MLFLOW_FILE}")
        query = "SELECT run_uuid FROM runs UNION SELECT 'models/' || model_id FROM logged_models"
        if any(name in folder_by_run or (root / ARTIFACTS / name).is_dir() for name in _column(stray_mlflow, query)):
            _copy_database(stray_mlflow, root / MLFLOW_FILE)


def _as_misread(path: str) -> Path:
    """Where SQLAlchemy takes an unescaped path to lead."""
    return Path(unquote(path.partition("?")[0]))


def _recorded_runs(root: Path) -> dict[str, str]:
    """By the id of a finished run, the folder that its result gives for SQLite's database.

    Only ten results are read, since a home that uses an MLflow server never has a database, and is searched each time.
    """
    if not (root / ARTIFACTS).is_dir():
        return {}
    folders = {}
    for result in sorted(root.glob("runs/*/result.json"))[:10]:
        with suppress(InputError, KeyError, TypeError):
            tracking = read_json(result)["provenance"]["mlflow"]
            if uri := re.fullmatch(rf"sqlite:///(/.*?)(/{MLFLOW_FILE})?", tracking["tracking_uri"]):
                folders[tracking["run_id"]] = uri[1]
    return folders


def _column(file: Path, query: str) -> list[str]:
    """Runs a query for one column. The answer is empty if the file is no database with the tables that it needs."""
    if not _is_there(file.as_uri()) or not file.is_file():
        return []
    try:
        with closing(sqlite3.connect(file, _WAIT_SECONDS)) as database:
            return [value for (value,) in database.execute(query)]
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_NOTADB):
            return []
        raise


def _copy_database(source: Path, target: Path) -> None:
    with held(target.with_name(f".{target.stem}.lock")):
        if not target.exists():
            with (
                atomic(target) as draft,
                closing(sqlite3.connect(source, _WAIT_SECONDS)) as original,
                closing(sqlite3.connect(draft)) as copy,
            ):
                original.backup(copy)
