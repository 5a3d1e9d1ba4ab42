"""The ways in which a job stops, and the wording that their messages share."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The job, its data or its model cannot be used as given. The command line exits with status 2."""


class JobError(RuntimeError):
    """Valid work was started and could not be finished. The command line exits with status 1."""


class StorageError(JobError):
    """A store is down, full or refusing. That says nothing about any image, model or trial, so none is set aside."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, else all of them."""
    names = {name.casefold(): name for name in known}
    if nearest := get_close_matches(word.casefold(), names, n=1):
        return f"did you mean {names[nearest[0]]!r}?"
    return f"choose from {', '.join(names.values())}" if names else "there are none"


def without_secrets(text: str) -> str:
    """Hides the credentials and the query of every URL in `text`."""
    return re.sub(r"(://[^\s?]*)\?\S*", r"\1?***", re.sub(r"://\S*@", "://***@", text))


def first_line(error: BaseException) -> str:
    """A library's error, cut to what fits in a one-line message."""
    return next((line.strip()[:300] for line in str(error).splitlines() if line.strip()), type(error).__name__)


def cause_of(error: BaseException) -> str:
    """Why a database call failed, in one line. SQLAlchemy, MLflow and Optuna each wrap the driver's own error."""
    chain = [error]
    while (earlier := chain[-1].__cause__ or chain[-1].__context__) and earlier not in chain:
        chain.append(earlier)
    for link in reversed(chain):  # the first failure, and not that of the rollback after it
        if isinstance(original := getattr(link, "orig", None), BaseException):
            return first_line(original)
    # From an MLflow server only the text arrives, in which the driver's error follows its class in brackets.
    quoted = re.search(r"\((?:sqlite3|psycopg2?|pymysql|MySQLdb|pyodbc)\.[\w.]+\) (.+)", str(error))
    return quoted[1][:300] if quoted else first_line(error)


def advice_if_full(cause: str) -> str:
    """The end of a message whose `cause` may be a lack of room, and else nothing."""
    if re.search(r"disk is full|no space left|quota exceeded|file too large", cause, re.IGNORECASE):
        return "; free some space, and run the job again"
    # SQLite says only this when a write goes over a quota or a limit on file sizes.
    return "; see that the disk has room and that no quota is spent" if "disk I/O error" in cause else ""
