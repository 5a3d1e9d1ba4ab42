"""The connection to MLflow: MLFLOW_TRACKING_URI if set, else an SQLite file in the home."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

from unskew.errors import InputError, JobError, advice_if_full, cause_of, without_secrets
from unskew.storage.home import Home
from unskew.storage.locks import held
from unskew.storage.moving import MLFLOW_FILE, sqlite_uri
from unskew.storage.s3 import require_right_to_write
from unskew.storage.writing import atomic

LONGEST_TAG = 5000
"""A tag's value is kept to this many characters, which is within MLflow's limits for runs and for models."""


def tracking_uri(home: Home) -> str:
    return home.database("MLFLOW_TRACKING_URI", MLFLOW_FILE)


def connect(home: Home) -> Any:
    """Gives an `MlflowClient`. A process makes one for each home and URI."""
    return _client(home, tracking_uri(home))


@cache
def _client(home: Home, uri: str) -> Any:
    from mlflow import MlflowClient

    logging.getLogger("mlflow").setLevel(logging.ERROR)
    logging.getLogger("mlflow.store.db.utils").setLevel(logging.CRITICAL)  # it prints a traceback of what it raises
    file = home.root / MLFLOW_FILE
    is_in_home = not file.is_remote and uri == sqlite_uri(file.local)
    if is_in_home:
        home.settle()
    lock = nullcontext() if uses_server(home) else mlflow_lock(home)  # the first connection creates the tables
    with mlflow_errors(home, "open"), lock:
        if is_in_home and not file.exists():
            with atomic(file) as draft:  # a job killed meanwhile would leave tables that MLflow refuses for good
                MlflowClient(sqlite_uri(draft))
        return MlflowClient(uri)


def uses_server(home: Home) -> bool:
    return tracking_uri(home).startswith(("http", "databricks"))


def mlflow_lock(home: Home) -> AbstractContextManager[None]:
    """The lock keeps two jobs that share a home from both creating the same thing."""
    return held(home.root / ".mlflow.lock")


@contextmanager
def mlflow_errors(home: Home, action: str) -> Iterator[None]:
    """Turns any failure into a JobError that reads "cannot ACTION MLflow at URI", with no password in it.

    Every call to MLflow is made within it, so this is also where a job that has lost a lock stops.
    """
    require_right_to_write()
    try:
        yield
    except (InputError, JobError):
        raise
    except Exception as error:  # from MLflow, its database driver, or its artifact store
        cause = cause_of(error)
        message = f"cannot {action} MLflow at {tracking_uri(home)} ({cause}){advice_if_full(cause)}"
        raise JobError(without_secrets(message)) from None


def not_registered(ref: str, home: Home) -> InputError:
    return InputError(f"{ref} is not in the registry at {without_secrets(tracking_uri(home))}")


def get_or_none(get: Callable[..., Any], *keys: str) -> Any:
    """Calls one of the client's getters, and gives None for what does not exist."""
    from mlflow.exceptions import MlflowException

    try:
        return get(*keys)
    except MlflowException as error:
        if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            return None
        raise
