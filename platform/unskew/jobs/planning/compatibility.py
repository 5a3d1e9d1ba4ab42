"""Which benchmarks and methods fit which models."""

from collections.abc import Mapping, Sequence

from unskew.benchmarks import BENCHMARKS
from unskew.benchmarks.base import Benchmark
from unskew.compute import Ability
from unskew.engine.resources import Resources
from unskew.errors import InputError
from unskew.methods import METHODS
from unskew.methods.base import Method
from unskew.models.model import Model


def fitting(kinds: Mapping[str, type[Benchmark] | type[Method]], model: Model) -> list[str]:
    """Gives the names of the benchmarks or methods that work with the model."""
    return [name for name, kind in kinds.items() if model.abilities.intersection(kind.works_with)]


def require_abilities(benchmarks: Sequence[Benchmark], methods: Sequence[Method], model: Model) -> None:
    """Refuses a benchmark or a method that cannot work with the model, and names those that can."""
    _require_fitting(methods, fitting(METHODS, model), model)
    _require_fitting(benchmarks, fitting(BENCHMARKS, model), model)


def require_shardable(resources: Resources, model: Model) -> None:
    """A language model's workers batch by the number of tokens, so they make unequal passes, which FSDP cannot do."""
    if resources.fsdp and model.can(Ability.SCORE_SENTENCES):
        raise InputError(f"resources.fsdp cannot shard {model.label}, which {model.description}; leave it out")


def _require_fitting(entries: Sequence[Benchmark | Method], names: Sequence[str], model: Model) -> None:
    for entry in entries:
        if entry.name not in names:
            what = f"{model.label}, which {model.description}"
            raise InputError(f"{entry.id} does not fit {what}; use {', '.join(names)}")
