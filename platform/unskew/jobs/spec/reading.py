"""From a job file or a mapping, and `--set` changes, to a validated job."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from unskew.errors import InputError, first_line, suggest
from unskew.jobs.spec.kinds import JOBS, Job
from unskew.settings import FromShell, kind_of, validate
from unskew.storage.files import expand_home, place_of, read_text

MAX_CHARACTERS = 1_000_000
MAX_VALUES = 20_000
"""After aliases are expanded."""


def read_job(
    source: str | Path | Mapping[str, Any], changes: Sequence[str] = (), given: Mapping[str, Any] | None = None
) -> Job:
    """`given` has keys that a command's flags set."""
    if isinstance(source, Mapping):
        document, where, folder = copy.deepcopy(dict(source)), "", None
    else:
        path = place_of(source, "a job file")
        where, folder = str(path if path.is_remote else expand_home(source)), path.parent
        document = _parse(read_text(where, MAX_CHARACTERS), where, str)
    if given and isinstance(document, dict):
        if str(document.get("kind", given["kind"])).lower() != given["kind"]:
            raise InputError(f"{where} is a job of the kind {document['kind']}, not {given['kind']}")
        document |= given
    for change in changes:
        _apply(document, change)
    try:
        kind = kind_of(document, JOBS, "kind")
    except ValueError as error:
        raise InputError(f"{where or 'the job'}: {error}") from None
    return validate(kind, document, where, folder)


class _Loader(yaml.SafeLoader):
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """PyYAML would keep the last of two equal keys, and drop the first without a word."""
        node = super().compose_mapping_node(anchor)
        keys = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in keys:
                    raise yaml.MarkedYAMLError(problem=f"{key.value!r} is set twice", problem_mark=key.start_mark)
                keys.add(key.value)
        return node


def _parse(text: str, where: str, string: type[str]) -> Any:
    """Aliases become copies, so that `--set` changes one place only. Text becomes the `string` type."""

    def expand(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: expand(item) for key, item in value.items()}
        if isinstance(value, list):
            return [expand(item) for item in value]
        return string(value) if isinstance(value, str) else value

    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        _require_bounded(root, where)
        return root and expand(loader.construct_document(root))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{where}{line}: not valid YAML: {error.problem}") from None
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{where}: not valid YAML: {first_line(error)}") from None


def _require_bounded(root: yaml.Node | None, where: str) -> None:
    waiting, count = [root], 0
    while waiting:
        node = waiting.pop()
        if isinstance(node, yaml.CollectionNode):
            children = (
                [part for pair in node.value for part in pair] if isinstance(node, yaml.MappingNode) else node.value
            )
            if (count := count + len(children)) > MAX_VALUES:
                raise InputError(f"{where} expands to more than {MAX_VALUES:,} values; check its aliases")
            waiting += children


def _apply(document: Any, change: str) -> None:
    """`a.0.b=value`. An entry of a list goes by its place, counted from 0, or by its id or name."""
    path, equals, text = change.partition("=")
    if not equals or not path.strip():
        raise InputError(f"--set {change}: write KEY=VALUE, such as benchmarks.0.k=100")
    *parents, last = path.strip().split(".")
    for key in parents:
        slot = _slot(document, key, path)
        if isinstance(document, dict) and document.get(slot) is None:
            document[slot] = {}
        document = document[slot]
    document[_slot(document, last, path)] = _parse(text, f"--set {path}", FromShell)


def _slot(container: Any, key: str, path: str) -> Any:
    if isinstance(container, dict):
        return key
    if not isinstance(container, list):
        raise InputError(f"--set {path}: what should hold {key!r} is a single value; set that value whole")
    places = {str(place): place for place in range(len(container))}
    for place, entry in enumerate(container):
        if isinstance(entry, dict) and (name := entry.get("id") or entry.get("name")):
            places.setdefault(str(name), place)
    if key not in places:
        raise InputError(f"--set {path}: that list has no entry {key!r}; {suggest(key, places)}")
    return places[key]
