"""The connection to MLflow: MLFLOW_TRACKING_URI if set, else an SQLite file in the home."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

from unskew.errors import InputError, JobError, first_line, without_secrets
from unskew.files import atomic
from unskew.home import Home
from unskew.locks import held

DATABASE_FILE = "mlflow.db"


def tracking_uri(home: Home) -> str:
    return home.database("MLFLOW_TRACKING_URI", DATABASE_FILE)


def connect(home: Home) -> Any:
    return _client(home, tracking_uri(home))


@cache
def _client(home: Home, uri: str) -> Any:
    from mlflow import MlflowClient

    logging.getLogger("mlflow").setLevel(logging.ERROR)
    # The first connection to a database creates the tables.
    with talking(home, "open"), nullcontext() if is_served(home) else exclusively(home):
        file = home.root / DATABASE_FILE
        if uri == f"sqlite:///{file}" and not file.exists():
            with atomic(file) as draft:  # a job killed meanwhile would leave tables that MLflow refuses for good
                MlflowClient(f"sqlite:///{draft}")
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
        raise JobError(
            without_secrets(f"cannot {doing} MLflow at {tracking_uri(home)} ({first_line(error)})")
        ) from None


def or_none(get: Any, *keys: str) -> Any:
    from mlflow.exceptions import MlflowException

    try:
        return get(*keys)
    except MlflowException as error:
        if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            return None
        raise
