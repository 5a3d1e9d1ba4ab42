"""From a job file or a mapping, and `--set` changes, to a validated job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from unskew.errors import InputError, first_line, suggest
from unskew.jobs.spec.job import Job
from unskew.jobs.spec.kinds import JOBS
from unskew.settings import FromShell, Survey, kind_of, validate
from unskew.storage.paths import Place, expand_home, place_of
from unskew.storage.reading import read_text

MAX_CHARACTERS = 1_000_000
MAX_VALUES = 20_000
"""A job file may hold this many values once its aliases are expanded."""


@dataclass(frozen=True)
class JobDocument:
    """What a job file says, with the command line's changes. It has not been validated."""

    content: Any
    where: str = ""
    """The file, as errors name it. It is empty for a mapping."""
    folder: Place | None = None
    """Relative paths start here."""

    def validated(self, survey: Survey | None = None) -> Job:
        """A job that is meant for a cluster takes a `survey`, and may then name files that only the cluster sees."""
        try:
            kind = kind_of(self.content, JOBS, "kind")
        except ValueError as error:
            raise InputError(f"{self.where or 'the job'}: {error}") from None
        return validate(kind, self.content, self.where, self.folder, survey)


def read_job(
    source: str | Path | Mapping[str, Any], changes: Sequence[str] = (), overrides: Mapping[str, Any] | None = None
) -> Job:
    """Reads a job that runs from this machine. The arguments are those of `read_document`."""
    return read_document(source, changes, overrides).validated()


def read_document(
    source: str | Path | Mapping[str, Any], changes: Sequence[str] = (), overrides: Mapping[str, Any] | None = None
) -> JobDocument:
    """`overrides` has the keys that a command's flags set, with its `kind`. The `--set` changes come after those."""
    document = JobDocument(_copied(source)) if isinstance(source, Mapping) else _read_file(source)
    content = document.content
    if overrides and isinstance(content, dict):
        if str(content.get("kind", overrides["kind"])).lower() != overrides["kind"]:
            raise InputError(f"{document.where} is a job of the kind {content['kind']}, not {overrides['kind']}")
        content.update(overrides)
    for change in changes:
        _apply(content, change)
    return document


def _copied(value: Any) -> Any:
    """Copies only the mappings and lists, which `--set` changes. Any other value may be large, or refuse a copy."""
    if isinstance(value, Mapping):
        return {key: _copied(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_copied(item) for item in value]
    return value


def _read_file(source: str | Path) -> JobDocument:
    file = place_of(source, "a job file")
    where = str(file if file.is_remote else expand_home(source))
    return JobDocument(_parse(read_text(where, MAX_CHARACTERS), where, str), where, file.parent)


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


def _parse(text: str, where: str, text_type: type[str]) -> Any:
    """Aliases become copies, so that `--set` changes one place only. Every text becomes a `text_type`."""

    def expand(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: expand(item) for key, item in value.items()}
        if isinstance(value, list):
            return [expand(item) for item in value]
        return text_type(value) if isinstance(value, str) else value

    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _require_bounded(root, where)
        return expand(loader.construct_document(root))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{where}{line}: not valid YAML: {error.problem}") from None
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{where}: not valid YAML: {first_line(error)}") from None


def _require_bounded(root: yaml.Node, where: str) -> None:
    """A few lines of nested aliases can stand for more values than memory holds, so they are counted first."""
    waiting = [root]
    count = 0
    while waiting:
        children = _children(waiting.pop())
        count += len(children)
        if count > MAX_VALUES:
            raise InputError(f"{where} expands to more than {MAX_VALUES:,} values; check its aliases")
        waiting += children


def _children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [part for pair in node.value for part in pair]
    if isinstance(node, yaml.SequenceNode):
        return list(node.value)
    return []


def _apply(content: Any, change: str) -> None:
    """Applies a change such as `a.0.b=value`. An entry of a list goes by its position from 0, its id or its name."""
    path, equals, text = change.partition("=")
    if not equals or not path.strip():
        raise InputError(f"--set {change}: write KEY=VALUE, such as benchmarks.0.k=100")
    *parents, last = path.strip().split(".")
    container = content
    for key in parents:
        slot = _slot(container, key, path)
        if isinstance(container, dict) and container.get(slot) is None:
            container[slot] = {}
        container = container[slot]
    container[_slot(container, last, path)] = _parse(text, f"--set {path}", FromShell)


def _slot(container: Any, key: str, path: str) -> Any:
    """Gives the key or the position that one part of a dotted path means in a mapping or a list."""
    if isinstance(container, dict):
        return key
    if not isinstance(container, list):
        raise InputError(
            f"--set {path}: the setting that should hold {key!r} is a single value, not a mapping; set it as a whole"
        )
    positions = {str(position): position for position in range(len(container))}
    for position, entry in enumerate(container):
        if isinstance(entry, dict) and (name := entry.get("id") or entry.get("name")):
            positions.setdefault(str(name), position)
    if key not in positions:
        raise InputError(f"--set {path}: that list has no entry {key!r}; {suggest(key, positions)}")
    return positions[key]
