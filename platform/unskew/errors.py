"""The ways in which a job stops, and the wording that their messages share."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

LONGEST_CAUSE = 300
"""The most characters of a library's error that a message quotes."""


class InputError(ValueError):
    """The job, its data or its model cannot be used as given. The command line exits with status 2."""


class JobError(RuntimeError):
    """Valid work was started and could not be finished. The command line exits with status 1."""


class StorageError(JobError):
    """A store is down, full or refusing, or a GPU does not work.

    That says nothing about any image, model or trial, so none is set aside.
    """


def suggest(word: str, known: Iterable[str]) -> str:
    """Ends a message about an unknown name with the nearest known one, or else with all of them."""
    names = {name.casefold(): name for name in known}
    if nearest := get_close_matches(word.casefold(), names, n=1):
        return f"did you mean {names[nearest[0]]!r}?"
    return f"choose from {', '.join(names.values())}" if names else "there are none"


def without_secrets(text: str) -> str:
    """Hides the credentials and the query of every URL in `text`."""
    without_credentials = re.sub(r"://\S*@", "://***@", text)
    return re.sub(r"(://[^\s?]*)\?\S*", r"\1?***", without_credentials)


def first_line(error: BaseException) -> str:
    """Cuts a library's error to what fits in a one-line message. One with no text is named by its class."""
    for line in str(error).splitlines():
        if line.strip():
            return line.strip()[:LONGEST_CAUSE]
    return type(error).__name__


def cause_of(error: BaseException) -> str:
    """Says in one line why a database call failed. SQLAlchemy, MLflow and Optuna each wrap the driver's error."""
    chain = [error]
    while (earlier := chain[-1].__cause__ or chain[-1].__context__) and earlier not in chain:
        chain.append(earlier)
    for link in reversed(chain):  # the first failure, and not that of the rollback after it
        original = getattr(link, "orig", None)
        if isinstance(original, BaseException):
            return first_line(original)
    # From an MLflow server only the text arrives, in which the driver's error follows its class in brackets.
    quoted = re.search(r"\((?:sqlite3|psycopg2?|pymysql|MySQLdb|pyodbc)\.[\w.]+\) (.+)", str(error))
    return quoted[1][:LONGEST_CAUSE] if quoted else first_line(error)


def advice_if_full(cause: str) -> str:
    """Ends a message with advice if its `cause` may be a lack of room. It is empty otherwise."""
    if re.search(r"disk is full|no space left|quota exceeded|file too large", cause, re.IGNORECASE):
        return "; free some space, and run the job again"
    if "disk I/O error" in cause:  # SQLite says only this when a write goes over a quota or a limit on file sizes
        return "; see that the disk has room and that no quota is spent"
    return ""
