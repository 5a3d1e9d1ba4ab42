"""Finding the Python values in a job's mapping, and putting a path or a reference in the place of each."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unskew.benchmarks import BENCHMARKS
from unskew.data.source import Data
from unskew.errors import InputError
from unskew.jobs.in_memory.copies import is_list, store_index, store_prompts, store_table
from unskew.jobs.in_memory.frames import is_table, plain_table
from unskew.jobs.in_memory.objects import JobObjects
from unskew.methods import METHODS
from unskew.storage.home import Home

_DATA_KEYS = ("data", "captions", "general")


@dataclass(frozen=True)
class Replacer:
    """Makes a mapping that a job file could hold. The caller's stays as it is, and mistakes are left to validation."""

    home: Home
    objects: JobObjects

    def job(self, content: Mapping[str, Any]) -> dict[str, Any]:
        replacers: dict[str, Callable[[Any, str], Any]] = {
            "model": self._model,
            "models": self._model,
            "benchmarks": self._entry,
            "methods": self._entry,
        }
        job = dict(content)
        for key, replace in replacers.items():
            if key in job:
                job[key] = _each(job[key], key, replace)
        if "index" in job:  # a promotion has this key, and the next
            job["index"] = self._index(job["index"], "index")
        if "labels" in job:
            job["labels"] = self._setting({}, "labels", job["labels"], "labels")
        return job

    def _model(self, given: Any, where: str) -> Any:
        model = dict(given) if isinstance(given, Mapping) else {"ref": given}
        ref = model.get("ref")
        has_index = model.get("index") is not None
        if has_index:
            model["index"] = self._index(model["index"], f"{where}.index")
        if isinstance(ref, str | Path | int | float | None):
            return model if isinstance(given, Mapping) else given
        del model["ref"]
        with _naming(where):
            return self.objects.named(ref, has_index=has_index) | model

    def _index(self, given: Any, where: str) -> Any:
        with _naming(where):
            return store_index(given, self.home) if is_list(given) else given

    def _entry(self, given: Any, where: str) -> Any:
        """An entry is a benchmark or a method."""
        if not isinstance(given, Mapping):
            return given
        return {key: self._setting(given, key, value, f"{where}.{key}") for key, value in given.items()}

    def _setting(self, entry: Mapping[str, Any], key: str, value: Any, where: str) -> Any:
        if key == "then":
            return _each(value, where, self._entry)
        if isinstance(value, Mapping) and isinstance(value.get("choices"), list | tuple):
            choices = [self._setting(entry, key, choice, where) for choice in value["choices"]]
            return {**value, "choices": choices}
        with _naming(where):
            if key in _DATA_KEYS:
                form = getattr(_declared_type(entry, key), "form", Data.form)
                return self._data(value, holds_images=form == Data.form)
            if key == "labels" and is_table(value):
                return store_table(plain_table(value), self.home)
            if key == "prompts" and is_list(value) and _declared_type(entry, key) is str:  # a plug-in may take a list
                return store_prompts(value, self.home)
        return value

    def _data(self, given: Any, *, holds_images: bool) -> Any:
        data = dict(given) if isinstance(given, Mapping) else {"ref": given}
        if not is_table(data.get("ref")):
            return given
        if not holds_images:
            raise InputError("a table in memory must list images; save text as a file, and give its path")
        columns = data.get("columns")
        table = plain_table(data["ref"], columns if isinstance(columns, Mapping) else ())
        return data | {"ref": store_table(table, self.home), "images": data.get("images") or Path.cwd()}


def _each(given: Any, where: str, replace: Callable[[Any, str], Any]) -> Any:
    """Replaces one value, or each of a list. A model may look like a list, as torch's Sequential does."""
    if is_list(given) and not hasattr(given, "encode_text"):
        return [replace(item, f"{where}.{position}") for position, item in enumerate(given)]
    return replace(given, where)


def _declared_type(entry: Mapping[str, Any], key: str) -> Any:
    """Gives the type of a benchmark's or a method's setting, or None if there is no such setting."""
    name = str(entry.get("name")).lower()
    kind = BENCHMARKS.get(name) or METHODS.get(name)
    if kind is None or key not in kind.model_fields:
        return None
    return kind.model_fields[key].annotation


@contextmanager
def _naming(where: str) -> Iterator[None]:
    """Starts an error with the key that it is about, as validation does."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
