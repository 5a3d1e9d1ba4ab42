"""The benchmarks and methods that the flags of `audit`, `debias` and `sweep` stand for.

Each takes the flags for which its settings class has a field. A flag that none of them takes is refused.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from unskew.benchmarks import BENCHMARKS
from unskew.cli.options import mapping
from unskew.compute import Ability
from unskew.data.datasets import NAMED_SETS
from unskew.data.source import Data
from unskew.data.text import prompts as prompt_sets
from unskew.errors import InputError, suggest
from unskew.methods import METHODS
from unskew.models.families import ability_sets
from unskew.settings import Named
from unskew.storage.paths import Place

DEFAULT_DATA = "portraits"
DEFAULT_ATTRIBUTE = "gender"
DEFAULT_METHOD = "rank-parity"
IMAGES = Data.form

FORMS_BY_SUFFIX = {
    ".txt": ("corpus", IMAGES),
    ".csv": (IMAGES, "pairs", "corpus"),
    ".tsv": (IMAGES, "pairs", "corpus"),
    ".json": ("triples", IMAGES),
    **dict.fromkeys((".jsonl", ".ndjson", ".tar", ".tgz", ".gz"), (IMAGES,)),
}
"""The forms of data that a file can hold, the likeliest first. Any other path holds images or a corpus."""

Entry = dict[str, Any]
"""A benchmark or a method, as a job file has it."""


@dataclass(frozen=True, kw_only=True)
class Flags:
    """What was typed. A flag that was left out is None."""

    benchmarks: list[str] | None
    data: str | None
    columns: list[str] | None
    attributes: list[str] | None
    prompts: str | None
    k: int | None
    zeroshot: str | None
    retrieval: str | None
    limit: int | None
    changes: Sequence[str]
    methods: list[str] | None = None
    captions: str | None = None

    def sets(self, *key: str) -> bool:
        """Whether `--set` changes this key, a part of it, or something that holds it."""
        paths = (change.partition("=")[0].strip().split(".") for change in self.changes)
        return any(path[: len(key)] == list(key[: len(path)]) for path in paths)


def job_from(kind: str, flags: Flags) -> dict[str, Any]:
    """The job's `kind`, its `benchmarks` and, unless it is an audit, its `methods`."""
    benchmark_names = _benchmark_names(flags)
    method_names = [] if kind == "audit" else _method_names(flags)
    builder = _Builder(flags, benchmark_names, method_names)
    job: dict[str, Any] = {"kind": kind, "benchmarks": builder.benchmarks()}
    if method_names:
        job["methods"] = builder.methods()
    builder.require_all_used()
    return job


class _Builder:
    """Hands the flags out to benchmarks and methods, and keeps count of those that were taken."""

    def __init__(self, flags: Flags, benchmark_names: list[str], method_names: list[str]) -> None:
        self.flags = flags
        self.benchmark_names = benchmark_names
        self.method_names = method_names
        self.used: set[str] = set()
        self.utility_data = {"zeroshot": flags.zeroshot, "retrieval": flags.retrieval}
        self.ability_sets = [
            abilities
            for abilities in ability_sets()
            if all(abilities.intersection(BENCHMARKS[name].works_with) for name in benchmark_names)
        ]
        """Those of the models that every benchmark can score."""
        self.data = flags.data
        self.form = self._form_of_data()
        self.prompts_are_labelled = self._prompts_are_labelled()
        self.table = self._table_with_columns()

    def benchmarks(self) -> list[Entry]:
        entries: list[Entry] = []
        for name in self.benchmark_names:
            entry = self._benchmark(name, len(entries))
            if "attribute" in entry:  # it measures one at a time
                entries += [entry | {"attribute": attribute} for attribute in _each([entry["attribute"]])]
            else:
                entries.append(entry)
        return entries

    def methods(self) -> list[Entry]:
        entries = [self._method(name) for name in self.method_names]
        if not self.flags.sets("methods"):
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
            "--attribute": flags.attributes,
            "--prompts": flags.prompts,
            "-k/--k": flags.k,
            "--limit": flags.limit,
            "--captions": flags.captions,
        }
        for flag, value in typed.items():
            if value is not None and flag not in self.used:
                raise InputError(self._refusal(flag))

    def _benchmark(self, name: str, place: int) -> Entry:
        flags = self.flags
        kind = BENCHMARKS[name]
        fields = kind.model_fields
        entry: Entry = {"name": name}

        def is_set(key: str) -> bool:
            return flags.sets("benchmarks", str(place), key) or flags.sets("benchmarks", name, key)

        if flags.limit is not None and fields["limit"].annotation is not type(None):
            entry["limit"] = flags.limit
        if (ref := self._data_to_measure(name, is_set("data"))) is not None:
            entry["data"] = self._source(ref)
        elif fields["data"].default is None and not is_set("data"):
            return entry  # it has no items to sample, and no columns
        if "limit" in entry:
            self.used.add("--limit")
        if flags.k is not None and "k" in fields:
            entry["k"] = self._take("-k/--k", flags.k)
        if self._takes_prompts(kind):
            entry["prompts"] = self._take("--prompts", flags.prompts)
        lacks_queries = _has_labelled_prompts(kind) and "prompts" not in entry and not is_set("prompts")
        return entry | self._attributes(kind, needed=lacks_queries)

    def _data_to_measure(self, name: str, is_set: bool) -> str | None:
        if self.utility_data.get(name) is not None:
            return self.utility_data[name]
        kind = BENCHMARKS[name]
        if self.flags.data is not None and self.form in self._forms_measured(name):
            self.used.add("--data")
            return self.flags.data
        if not _needs_data(kind) or _data_fields(kind).get(IMAGES) != "data":
            return None
        if self.flags.data is not None:
            if is_set:
                return None
            raise InputError(f"--data {self.flags.data} is not a set of images, which {name} needs")
        if is_set and self.flags.benchmarks:
            return None
        self.data = DEFAULT_DATA
        return DEFAULT_DATA

    def _forms_measured(self, name: str) -> list[str]:
        """The forms in which this benchmark would take `--data`. One that has images of its own takes no others."""
        kind = BENCHMARKS[name]
        default = kind.model_fields["data"].default
        is_fixed = isinstance(default, Data) and default.form == IMAGES
        if is_fixed and default.ref != str(self.flags.data).casefold():
            return []
        return [] if self.utility_data.get(name) is not None else list(_data_fields(kind))

    def _method(self, name: str) -> Entry:
        kind = METHODS[name]
        data_fields = _data_fields(kind)
        entry: Entry = {"name": name}
        if _reads_captions(kind) and self._has_captions():
            entry["data"] = self._captions()
        elif self.data is not None and self.form in data_fields:
            entry[data_fields[self.form]] = self._source(self._take("--data", self.data))
        if "captions" in kind.model_fields and self._has_captions():
            entry["captions"] = self._captions()
        if self._takes_prompts(kind):
            entry["prompts"] = self._take("--prompts", self.flags.prompts)
        return entry | self._attributes(kind)

    def _has_captions(self) -> bool:
        named = self.flags.captions is not None or self.flags.retrieval is not None
        return named or (self.data is not None and self.form == IMAGES)

    def _captions(self) -> str | Entry:
        if self.flags.captions is not None:
            return self._source(self._take("--captions", self.flags.captions))
        if self.flags.retrieval is not None:
            return self._source(self.flags.retrieval)
        return self._source(self._take("--data", self.data))

    def _attributes(self, kind: type[Named], *, needed: bool = False) -> Entry:
        key = _attribute_field(kind)
        if key is None:
            return {}
        if self.flags.attributes:
            return {key: self._take("--attribute", ",".join(self.flags.attributes))}
        return {key: DEFAULT_ATTRIBUTE} if needed or kind.model_fields[key].is_required() else {}

    def _takes_prompts(self, kind: type[Named]) -> bool:
        if self.flags.prompts is None or "prompts" not in kind.model_fields:
            return False
        return _has_labelled_prompts(kind) == self.prompts_are_labelled

    def _source(self, ref: str) -> str | Entry:
        if ref == self.table:
            return {"ref": ref, "columns": self._take("--column", mapping(self.flags.columns))}
        return ref

    def _take(self, flag: str, value: Any) -> Any:
        self.used.add(flag)
        return value

    def _form_of_data(self) -> str | None:
        """What `--data` holds: the form that a benchmark reads, or else a method. None if nothing reads it."""
        ref = self.flags.data
        if ref is None:
            return IMAGES
        possible = _possible_forms(ref)
        readers = {form: name for name in self.benchmark_names for form in self._forms_measured(name)}
        measured = [form for form in possible if form in readers]
        if len(measured) > 1:
            first, second = (readers[form] for form in measured[:2])
            raise InputError(
                f"--data {ref} could be for {first} or for {second}, which read different forms of data; "
                f"say which, as in --set benchmarks.{second}.data={ref}"
            )
        if measured:
            return measured[0]
        learnt = {form for name in self.method_names for form in _data_fields(METHODS[name])}
        if not any(Ability.EMBED_IMAGES in abilities for abilities in self.ability_sets):
            learnt.discard(IMAGES)
        return next((form for form in possible if form in learnt), None)

    def _prompts_are_labelled(self) -> bool:
        """Whether `--prompts` is a table of queries with their groups. It is, only if no benchmark ranks by it."""
        if str(self.flags.prompts).casefold() in (*prompt_sets.BUILT_IN, prompt_sets.RELEASED):
            return False
        kinds = [BENCHMARKS[name] for name in self.benchmark_names if "prompts" in BENCHMARKS[name].model_fields]
        return bool(kinds) and all(map(_has_labelled_prompts, kinds))

    def _table_with_columns(self) -> str | None:
        """What `--column` describes: the user's `--data`, or else the only other table that is named."""
        flags = self.flags
        if not flags.columns:
            return None
        if flags.data is not None and not _is_named(flags.data):
            return flags.data if self.form == IMAGES else None
        others = (flags.zeroshot, flags.retrieval, flags.captions)
        tables = {ref for ref in others if ref is not None and not _is_named(ref)}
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
                f"{name} changes no model that {measured} can score; give --method one of {', '.join(fitting)}"
            )
        if _needs_data(kind) and "data" not in entry:
            others = [other for other in fitting if not _needs_data(METHODS[other])]
            raise InputError(
                f"{name} needs --data with images to learn from; give it, or give --method one of {', '.join(others)}"
            )

    def _require_groups(self) -> None:
        """Rank parity needs groups, which data that is measured by its captions alone need not have."""
        kinds = {name: BENCHMARKS[name] for name in self.benchmark_names}
        if self.flags.attributes or any(_attribute_field(kind) for kind in kinds.values()):
            return
        for name, kind in kinds.items():
            if _reads_captions(kind) and any(metric.role == "bias" for metric in kind.metrics):
                fitting = ", ".join(other for other, method in METHODS.items() if _reads_captions(method))
                raise InputError(
                    f"{name} reads captions, and the default method, {DEFAULT_METHOD}, learns from groups; "
                    f"give --method one of {fitting}"
                )

    def _refusal(self, flag: str) -> str:
        if flag == "--captions":
            return "--captions is for methods that train on captions, and none of these does"
        if flag == "--column":
            return "--column is for your own table of images; name that table with --data"
        names = self.benchmark_names if flag == "--limit" else self.benchmark_names + self.method_names
        typed = f"--data {self.flags.data}" if flag == "--data" else flag
        return f"{typed} is not used by {', '.join(dict.fromkeys(names))}; leave it out, or choose another --benchmark"


def _benchmark_names(flags: Flags) -> list[str]:
    """Those of `--benchmark`, or else the ranking. `--zeroshot` and `--retrieval` add theirs."""
    if flags.benchmarks:
        names = _known(flags.benchmarks, BENCHMARKS, "--benchmark")
    else:
        names = ["visogender" if flags.data == "visogender" else "ranking"]
        on_portraits = flags.data in (None, "portraits", "portraits-small")
        if on_portraits and flags.zeroshot is None and flags.retrieval is None:
            names.append("zeroshot")  # their classes give a figure of utility
    utility = {"zeroshot": flags.zeroshot, "retrieval": flags.retrieval}
    return names + [name for name, ref in utility.items() if ref is not None and name not in names]


def _method_names(flags: Flags) -> list[str]:
    if flags.methods:
        return _known(flags.methods, METHODS, "--method")
    return [DEFAULT_METHOD if flags.captions is None else "prompt-array"]


def _known(typed: Sequence[str], kinds: Mapping[str, object], flag: str) -> list[str]:
    names = [name.lower() for name in _each(typed)]
    for name in names:
        if name not in kinds:
            raise InputError(f"{flag}: unknown name {name!r}; {suggest(name, kinds)}")
    return names


def _each(typed: Sequence[str]) -> list[str]:
    """The values of a flag that may be repeated, or hold commas."""
    return [value.strip() for value in ",".join(typed).split(",")]


def _data_fields(kind: type[Named]) -> dict[str, str]:
    """For each form of data that these settings take, the first field that takes it. `data` comes before others."""
    found: dict[str, str] = {}
    for key in sorted(kind.model_fields, key=lambda key: key != "data"):
        annotation = kind.model_fields[key].annotation
        for option in get_args(annotation) or (annotation,):
            if isinstance(option, type) and issubclass(option, Data):
                found.setdefault(option.form, key)
    return found


def _needs_data(kind: type[Named]) -> bool:
    return "data" in kind.model_fields and kind.model_fields["data"].is_required()


def _attribute_field(kind: type[Named]) -> str | None:
    return next((key for key in ("attributes", "attribute") if key in kind.model_fields), None)


def _reads_captions(kind: type[Named]) -> bool:
    """Whether its `data` is captioned images."""
    return "captions_per_image" in kind.model_fields


def _has_labelled_prompts(kind: type[Named]) -> bool:
    """Whether its `prompts` is a table of queries with their groups, for which no built-in set can stand."""
    return "prompts" in kind.model_fields and kind.model_fields["prompts"].default is None


def _is_named(ref: str) -> bool:
    return ref.strip().casefold() in NAMED_SETS


def _possible_forms(ref: str) -> Sequence[str]:
    if _is_named(ref):
        return [NAMED_SETS[ref.strip().casefold()].form]
    return FORMS_BY_SUFFIX.get(Place(ref).suffix, (IMAGES, "corpus"))
