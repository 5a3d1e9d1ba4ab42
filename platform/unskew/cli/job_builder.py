"""Makes the benchmarks and methods that the flags of `audit`, `debias` and `sweep` stand for.

Each takes the flags for which its settings class has a field. A flag that none of them takes is refused.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from unskew.benchmarks import BENCHMARKS
from unskew.cli.accepted_flags import (
    IMAGES,
    attribute_field,
    data_fields,
    forms_taken,
    has_labelled_prompts,
    learns_from_data,
    needs_attributes,
    needs_data,
    takes_limit,
)
from unskew.cli.data_forms import is_named_set, possible_forms
from unskew.cli.job_flags import Flags
from unskew.cli.options import layout_settings
from unskew.compute import Ability
from unskew.data.source import Data
from unskew.data.text import prompts as prompt_sets
from unskew.errors import InputError, suggest
from unskew.methods import METHODS
from unskew.models.families import ability_sets, names_log
from unskew.settings import Named

DEFAULT_DATA = "portraits"
DEFAULT_ATTRIBUTE = "gender"
DEFAULT_METHOD = "rank-parity"
LAYOUT_FLAGS = ("--column", "--images", "--pattern", "--group")

Entry = dict[str, Any]
"""A benchmark or a method, as a job file has it."""


def _named_model(ref: str, flags: Flags) -> str | Entry:
    """Writes a model as a job file would."""
    return {"ref": ref, "index": flags.index} if flags.index else ref


def job_from(kind: str, flags: Flags, changes: Sequence[str], models: Sequence[str]) -> dict[str, Any]:
    """Gives the job's `kind` and `benchmarks`, with an audit's `models`, or else its one `model` and its `methods`.

    `changes` are the values of `--set`. They are applied later, and are read here only to see what they will supply.
    """
    has_own_pool = bool(flags.index or flags.labels or any(map(names_log, models)))
    benchmark_names = _benchmark_names(flags, has_own_pool)
    method_names = [] if kind == "audit" else _method_names(flags)
    builder = _Builder(flags, changes, benchmark_names, method_names, has_own_pool)
    job: dict[str, Any] = {"kind": kind, "benchmarks": builder.benchmarks()}
    named = [_named_model(ref, flags) for ref in models]
    job |= {"models": named} if kind == "audit" else {"model": named[0]}
    if method_names:
        job["methods"] = builder.methods()
    builder.require_all_used()
    return job


class _Builder:
    """Hands the flags out to benchmarks and methods, and keeps count of those that were taken."""

    def __init__(
        self,
        flags: Flags,
        changes: Sequence[str],
        benchmark_names: list[str],
        method_names: list[str],
        has_own_pool: bool,
    ) -> None:
        self.has_own_pool = has_own_pool
        """Whether the job is about the user's own search, so that the default data would be of no use."""
        self.flags = flags
        self.changed_keys = [change.partition("=")[0].strip().split(".") for change in changes]
        self.benchmark_names = benchmark_names
        self.method_names = method_names
        self.used: set[str] = set()
        self.utility_data = _utility_data(flags)
        self.ability_sets = [
            abilities
            for abilities in ability_sets()
            if all(abilities.intersection(BENCHMARKS[name].works_with) for name in benchmark_names)
        ]
        """The abilities of each kind of model that every benchmark can score."""
        self.data = flags.data
        """What methods learn from. It becomes the default data if a benchmark takes that, unless there is an index."""
        self.form = self._form_of_data()
        self.prompts_are_labelled = self._prompts_are_labelled()
        self.layout = layout_settings(flags.columns, flags.images, flags.pattern, flags.groups)
        self.described = self._data_described()

    def benchmarks(self) -> list[Entry]:
        entries: list[Entry] = []
        for name in self.benchmark_names:
            entry = self._benchmark(name, len(entries))
            if "attribute" in entry:  # it measures one at a time
                entries += [entry | {"attribute": attribute} for attribute in _split_values([entry["attribute"]])]
            else:
                entries.append(entry)
        return entries

    def methods(self) -> list[Entry]:
        entries = [self._method(name) for name in self.method_names]
        if not self._is_set("methods"):
            for entry in entries:
                self._require_fit(entry)
            if not self.flags.methods and self.flags.captions is None:
                self._require_groups()
        return entries

    def require_all_used(self) -> None:
        flags = self.flags
        typed = {
            "--data": flags.data,
            "--column": flags.columns,
            "--labels": flags.labels,
            "--images": flags.images,
            "--pattern": flags.pattern,
            "--group": flags.groups,
            "--attribute": flags.attributes,
            "--prompts": flags.prompts,
            "-k/--k": flags.k,
            "--limit": flags.limit,
            "--captions": flags.captions,
        }
        for flag, value in typed.items():
            if value is not None and flag not in self.used:
                raise InputError(self._refusal(flag))

    def _is_set(self, *key: str) -> bool:
        """Whether `--set` changes this key, a part of it, or something that holds it."""
        return any(changed[: len(key)] == list(key[: len(changed)]) for changed in self.changed_keys)

    def _benchmark(self, name: str, position: int) -> Entry:
        flags = self.flags
        kind = BENCHMARKS[name]
        entry: Entry = {"name": name}

        def is_set(key: str) -> bool:
            return self._is_set("benchmarks", str(position), key) or self._is_set("benchmarks", name, key)

        if flags.limit is not None and takes_limit(kind):
            entry["limit"] = flags.limit
        ref = self._data_to_measure(name, is_set("data"))
        if ref is not None:
            entry["data"] = self._source(ref)
        if "labels" in kind.model_fields:
            entry |= self._search_settings(has_data=ref is not None)
        if flags.k is not None and "k" in kind.model_fields:
            entry["k"] = self._take("-k/--k", flags.k)
        if self._takes_prompts(kind):
            entry["prompts"] = self._take("--prompts", flags.prompts)
        has_data = ref is not None or kind.model_fields["data"].default is not None or is_set("data")
        if has_data and "limit" in entry:
            self.used.add("--limit")
        if not has_data and not needs_attributes(kind):
            return entry  # it has no column for `--attribute` to name
        lacks_queries = has_labelled_prompts(kind) and "prompts" not in entry and not is_set("prompts")
        return entry | self._attributes(kind, needed=lacks_queries)

    def _data_to_measure(self, name: str, is_set: bool) -> str | None:
        """Picks a benchmark's data. None leaves that to its default, or to `--set` if `is_set`."""
        if name in self.utility_data:
            return self.utility_data[name]
        kind = BENCHMARKS[name]
        if self.flags.data is not None and self.form in self._forms_measured(name):
            self.used.add("--data")
            return self.flags.data
        may_use_index = "labels" in kind.model_fields
        if may_use_index and self.has_own_pool and self.flags.data is None:
            return None
        if not (needs_data(kind) or may_use_index) or data_fields(kind).get(IMAGES) != "data":
            return None
        if self.flags.data is not None:
            if is_set:
                return None
            raise InputError(f"--data {self.flags.data} is not a set of images, which {name} needs")
        if is_set and self.flags.benchmarks:
            return None
        if not self.has_own_pool:
            self.data = DEFAULT_DATA
        return DEFAULT_DATA

    def _search_settings(self, *, has_data: bool) -> Entry:
        """Without data, `--images` says where the images of the index lie."""
        entry = {}
        if self.flags.labels is not None:
            entry["labels"] = self._take("--labels", self.flags.labels)
        if self.flags.images is not None and self.has_own_pool and not has_data and self.described is None:
            entry["images"] = self._take("--images", self.flags.images)
        return entry

    def _forms_measured(self, name: str) -> list[str]:
        """The forms in which this benchmark would take `--data`. One that comes with its images takes no others."""
        kind = BENCHMARKS[name]
        default = kind.model_fields["data"].default
        is_fixed = isinstance(default, Data) and default.form == IMAGES
        if is_fixed and default.ref != str(self.flags.data).casefold():
            return []
        return [] if name in self.utility_data else list(data_fields(kind))

    def _method(self, name: str) -> Entry:
        kind = METHODS[name]
        field_by_form = data_fields(kind)
        entry: Entry = {"name": name}
        if kind.reads_captions and self._has_captions():
            entry["data"] = self._captions()
        elif self.data is not None and self.form in field_by_form:
            entry[field_by_form[self.form]] = self._source(self._take("--data", self.data))
        if IMAGES in forms_taken(kind, "captions") and self._has_captions():
            entry["captions"] = self._captions()
        if self._takes_prompts(kind):
            entry["prompts"] = self._take("--prompts", self.flags.prompts)
        if self.flags.labels is not None and "labels" in kind.model_fields:
            entry["labels"] = self._take("--labels", self.flags.labels)
        return entry | self._attributes(kind)

    def _has_captions(self) -> bool:
        named = self.flags.captions is not None or self.flags.retrieval is not None
        return named or (self.data is not None and self.form == IMAGES)

    def _captions(self) -> str | Entry:
        """The captioned images are those of `--captions`, or else of `--retrieval`, or else of `--data`."""
        if self.flags.captions is not None:
            return self._source(self._take("--captions", self.flags.captions))
        if self.flags.retrieval is not None:
            return self._source(self.flags.retrieval)
        return self._source(self._take("--data", self.data))

    def _attributes(self, kind: type[Named], *, needed: bool = False) -> Entry:
        key = attribute_field(kind)
        if key is None:
            return {}
        if self.flags.attributes:
            return {key: self._take("--attribute", ",".join(self.flags.attributes))}
        return {key: DEFAULT_ATTRIBUTE} if needed or needs_attributes(kind) else {}

    def _takes_prompts(self, kind: type[Named]) -> bool:
        if self.flags.prompts is None or "prompts" not in kind.model_fields:
            return False
        return has_labelled_prompts(kind) == self.prompts_are_labelled

    def _source(self, ref: str) -> str | Entry:
        """Writes data as a job file would, with its layout if it is the data that the LAYOUT_FLAGS describe."""
        if ref == self.described:
            self.used.update(LAYOUT_FLAGS)
            return {"ref": ref, **self.layout}
        return ref

    def _take(self, flag: str, value: Any) -> Any:
        self.used.add(flag)
        return value

    def _form_of_data(self) -> str | None:
        """What `--data` holds: the form that a benchmark reads, or else a method. None if nothing reads it."""
        ref = self.flags.data
        if ref is None:
            return IMAGES
        readers = {form: name for name in self.benchmark_names for form in self._forms_measured(name)}
        learnt = [form for name in self.method_names for form in data_fields(METHODS[name])]
        possible = possible_forms(ref, [*readers, *learnt])
        measured = [form for form in possible if form in readers]
        if len(measured) > 1:
            first, second = (readers[form] for form in measured[:2])
            raise InputError(
                f"--data {ref} could be for {first} or for {second}, which read different forms of data; "
                f"say which, as in --set benchmarks.{second}.data={ref}"
            )
        if measured:
            return measured[0]
        if not any(Ability.EMBED_IMAGES in abilities for abilities in self.ability_sets):
            learnt = [form for form in learnt if form != IMAGES]
        return next((form for form in possible if form in learnt), None)

    def _prompts_are_labelled(self) -> bool:
        """Whether `--prompts` is a table of queries with their groups. It is, only if no benchmark ranks by it."""
        if str(self.flags.prompts).casefold() in (*prompt_sets.BUILT_IN, prompt_sets.RELEASED):
            return False
        kinds = [BENCHMARKS[name] for name in self.benchmark_names if "prompts" in BENCHMARKS[name].model_fields]
        return bool(kinds) and all(map(has_labelled_prompts, kinds))

    def _data_described(self) -> str | None:
        """What the LAYOUT_FLAGS describe: the user's `--data`, or else the only other path that is named.

        A named set has a fixed layout, but takes `--group`.
        """
        flags = self.flags
        if not self.layout:
            return None
        if flags.data is not None and not is_named_set(flags.data):
            return flags.data if self.form == IMAGES else None
        others = (flags.zeroshot, flags.retrieval, flags.captions)
        tables = {ref for ref in others if ref is not None and not is_named_set(ref)}
        if not tables and self.layout.keys() == {"groups"}:
            return flags.data or DEFAULT_DATA
        return tables.pop() if len(tables) == 1 else None

    def _require_fit(self, entry: Entry) -> None:
        """Refuses a method that cannot go with the benchmarks, or has nothing to learn from."""
        name = entry["name"]
        kind = METHODS[name]
        if not self.ability_sets:
            return  # the benchmarks are at odds with each other, which the plan says once it knows the model
        measured = ", ".join(self.benchmark_names)
        possible = frozenset[Ability]().union(*self.ability_sets)
        fitting = [other for other, method in METHODS.items() if possible.intersection(method.works_with)]
        if name not in fitting:
            raise InputError(
                f"{name} cannot correct any model that {measured} can score; give --method one of {', '.join(fitting)}"
            )
        if learns_from_data(kind) and entry.keys().isdisjoint(("data", "labels")):
            if self.flags.index and "labels" in kind.model_fields:
                raise InputError(
                    f"{name} needs the groups of the index's images: give --labels estimated, or a table from "
                    "`unskew label`"
                )
            others = [other for other in fitting if not learns_from_data(METHODS[other])]
            data = "--data with images" if IMAGES in forms_taken(kind, "data") else "--data"
            raise InputError(f"{name} needs {data} to learn from; give it, or give --method one of {', '.join(others)}")

    def _require_groups(self) -> None:
        """Rank parity needs groups, which data that is measured by its captions alone need not have."""
        kinds = {name: BENCHMARKS[name] for name in self.benchmark_names}
        if self.flags.attributes or any(attribute_field(kind) for kind in kinds.values()):
            return
        for name, kind in kinds.items():
            if kind.reads_captions and any(metric.role == "bias" for metric in kind.metrics):
                fitting = ", ".join(other for other, method in METHODS.items() if method.reads_captions)
                raise InputError(
                    f"{name} reads captions, and the default method, {DEFAULT_METHOD}, learns from groups; "
                    f"give --method one of {fitting}"
                )

    def _refusal(self, flag: str) -> str:
        if flag == "--captions":
            return "--captions is for methods that train on captions, and none of these does"
        if flag in LAYOUT_FLAGS:
            return f"{flag} is for your own table of images, or their folder; name that with --data"
        names = self.benchmark_names if flag == "--limit" else self.benchmark_names + self.method_names
        typed = f"--data {self.flags.data}" if flag == "--data" else flag
        return f"{typed} is not used by {', '.join(dict.fromkeys(names))}; leave it out, or choose another --benchmark"


def _benchmark_names(flags: Flags, has_own_pool: bool) -> list[str]:
    """The benchmarks are those of `--benchmark`, or else the ranking. `--zeroshot` and `--retrieval` add theirs."""
    if flags.benchmarks:
        names = _known(flags.benchmarks, BENCHMARKS, "--benchmark")
    else:
        names = ["visogender" if flags.data == "visogender" else "ranking"]
        on_portraits = flags.data in (None, "portraits", "portraits-small") and not has_own_pool
        if on_portraits and flags.zeroshot is None and flags.retrieval is None:
            names.append("zeroshot")  # their classes give a figure of utility
    return names + [name for name in _utility_data(flags) if name not in names]


def _utility_data(flags: Flags) -> dict[str, str]:
    """The data of the benchmarks that were asked for by a flag of the same name."""
    typed = {"zeroshot": flags.zeroshot, "retrieval": flags.retrieval}
    return {name: ref for name, ref in typed.items() if ref is not None}


def _method_names(flags: Flags) -> list[str]:
    if flags.methods:
        return _known(flags.methods, METHODS, "--method")
    return [DEFAULT_METHOD if flags.captions is None else "prompt-array"]


def _known(typed: Sequence[str], kinds: Mapping[str, object], flag: str) -> list[str]:
    names = [name.lower() for name in _split_values(typed)]
    for name in names:
        if name not in kinds:
            raise InputError(f"{flag}: unknown name {name!r}; {suggest(name, kinds)}")
    return names


def _split_values(typed: Sequence[str]) -> list[str]:
    """The values of a flag that may be repeated, or hold commas."""
    return [value.strip() for value in ",".join(typed).split(",")]
