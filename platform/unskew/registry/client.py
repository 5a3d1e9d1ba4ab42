"""The connection to MLflow: MLFLOW_TRACKING_URI if set, else an SQLite file in the home."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from filelock import FileLock

from unskew.errors import InputError, JobError, first_line
from unskew.home import Home


def tracking_uri(home: Home) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{home.root / 'mlflow.db'}"


def without_secrets(text: str) -> str:
    """Hides the credentials and the query of every URL in `text`."""
    return re.sub(r"(://[^\s?]*)\?\S*", r"\1?***", re.sub(r"://\S*@", "://***@", text))


def connect(home: Home) -> Any:
    from mlflow import MlflowClient

    logging.getLogger("mlflow").setLevel(logging.ERROR)
    with talking(home, "open"), exclusively(home):  # the first connection creates the tables
        return MlflowClient(tracking_uri(home))


def exclusively(home: Home) -> FileLock:
    """Keeps jobs that share a home from both creating the same thing."""
    home.root.mkdir(parents=True, exist_ok=True)
    return FileLock(home.root / ".mlflow.lock")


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
