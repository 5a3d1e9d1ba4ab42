"""Which benchmarks and methods fit which models."""

from collections.abc import Mapping, Sequence

from unskew.benchmarks import BENCHMARKS
from unskew.benchmarks.base import Benchmark
from unskew.errors import InputError
from unskew.methods import METHODS
from unskew.methods.base import Method
from unskew.models.model import SPOKEN, Model


def fitting(kinds: Mapping[str, type[Benchmark] | type[Method]], model: Model) -> list[str]:
    base = model.base
    return [name for name, kind in kinds.items() if base.family in kind.families and (base.writes or not kind.writes)]


def require_families(benchmarks: Sequence[Benchmark], methods: Sequence[Method], model: Model) -> None:
    for entries, names in ((methods, fitting(METHODS, model)), (benchmarks, fitting(BENCHMARKS, model))):
        for entry in (entry for entry in entries if entry.name not in names):
            lack = " with no chat template" * (model.base.family in entry.families)
            what = f"{model.label}, which {SPOKEN[model.base.family]}{lack}"
            raise InputError(f"{entry.id} does not fit {what}; use {', '.join(names)}")
