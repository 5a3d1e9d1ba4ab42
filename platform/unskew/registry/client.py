"""The connection to MLflow: MLFLOW_TRACKING_URI if set, else an SQLite file in the home."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

from unskew.errors import InputError, JobError, advice_if_full, cause_of, without_secrets
from unskew.storage.files import atomic
from unskew.storage.home import Home
from unskew.storage.locks import held
from unskew.storage.moving import MLFLOW_FILE, sqlite_uri


def tracking_uri(home: Home) -> str:
    return home.database("MLFLOW_TRACKING_URI", MLFLOW_FILE)


def connect(home: Home) -> Any:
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
    # The first connection to a database creates the tables.
    with talking(home, "open"), nullcontext() if is_served(home) else exclusively(home):
        if is_in_home and not file.exists():
            with atomic(file) as draft:  # a job killed meanwhile would leave tables that MLflow refuses for good
                MlflowClient(sqlite_uri(draft))
        return MlflowClient(uri)


def is_served(home: Home) -> bool:
    return tracking_uri(home).startswith(("http", "databricks"))


def exclusively(home: Home) -> AbstractContextManager[None]:
    """Keeps jobs that share a home from both creating the same thing."""
    return held(home.root / ".mlflow.lock")


@contextmanager
def talking(home: Home, doing: str) -> Iterator[None]:
    try:
        yield
    except (InputError, JobError):
        raise
    except Exception as error:  # from MLflow, its database driver, or its artifact store
        cause = cause_of(error)
        message = f"cannot {doing} MLflow at {tracking_uri(home)} ({cause}){advice_if_full(cause)}"
        raise JobError(without_secrets(message)) from None


def or_none(get: Any, *keys: str) -> Any:
    from mlflow.exceptions import MlflowException

    try:
        return get(*keys)
    except MlflowException as error:
        if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            return None
        raise
