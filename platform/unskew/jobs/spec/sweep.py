"""What a sweep's job file can say, and which figures its trials must have."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import (
    model_validator,
)

from unskew.benchmarks import BENCHMARKS
from unskew.benchmarks.base import Benchmark
from unskew.errors import suggest
from unskew.jobs.spec.job import NUMBERED, Gate, ModelMakingJob, Models, Searched, require_distinct_labels
from unskew.jobs.spec.model_ref import ModelRef
from unskew.jobs.spec.rules import Rule
from unskew.jobs.spec.searched import SearchedMethod
from unskew.settings import Count, Names


class SweepJob(ModelMakingJob):
    """Tries many settings on the selection split, chooses one trial, and measures it on the confirmation split."""

    model: ModelRef | None = None
    """The model to correct. Give either this or `models`."""
    models: Models | None = None
    """Several models to correct and choose among, instead of `model`. The first is the baseline."""
    methods: Annotated[tuple[Searched, ...], *NUMBERED]
    """The methods to try. A setting may be a range, a list of choices, or one value, which fixes it."""
    objectives: Names | None = None
    """The figures to bring close to their ideals, such as `ranking/max_skew/gender`. The first decides the choice.

    Defaults to one headline figure each from the first benchmark of bias, the first of both bias and utility, and the
    first of utility.
    """
    choose: tuple[Rule, ...] | None = None
    """The rules that the chosen trial must meet. They are read on point estimates, without intervals.

    Defaults to the default policy's limits on loss, and a loss of at most 0.01 on each objective that measures utility.
    """
    trials: Count = 8
    """How many trials to run, for all methods and models together. Raise it and run again to extend a sweep."""
    finalists: bool = False
    """Whether to measure and save the best trial of every method, and not only the chosen trial."""

    promote: Gate | None = None
    """Ends the sweep by offering the chosen model for an alias, on these conditions. It needs `register`."""

    def method(self, name: str) -> SearchedMethod:
        return next(method for method in self.methods if method.id == name)

    @property
    def named_models(self) -> Sequence[ModelRef]:
        if self.model:
            return [self.model]
        return self.models or ()

    @property
    def takes_fleet(self) -> bool:
        return self.models is not None

    @property
    def searched_methods(self) -> Sequence[SearchedMethod]:
        return self.methods

    @property
    def trial_count(self) -> int:
        return self.trials

    @property
    def confirms_each_method(self) -> bool:
        return self.finalists

    @property
    def gate(self) -> Gate | None:
        return self.promote

    @property
    def selectable(self) -> list[Benchmark]:
        """The benchmarks that trials could run."""
        return [benchmark for benchmark in self.benchmarks if benchmark.selectable and not benchmark.split]

    @property
    def goals(self) -> tuple[str, ...]:
        """By default, a headline each of the first benchmark of bias, of both bias and utility, and of utility."""
        if self.objectives:
            return tuple(dict.fromkeys(self.objectives))
        goals = []
        for roles in ({"bias"}, {"bias", "utility"}, {"utility"}):
            found = [benchmark for benchmark in self.benchmarks if benchmark.roles == roles and benchmark.selectable]
            if found:
                target = next(target for target in found[0].headlines if target.metric.tolerance is not None)
                goals.append(target.name(found[0].id))
        return tuple(goals)

    @property
    def judged_by(self) -> tuple[str, ...]:
        """The figures that the job names. Which ones a benchmark gives depends on its data, so the plan checks them."""
        ruled = [rule.figure for rule in self.choose or () if rule.on_figure]
        return tuple(dict.fromkeys((*self.goals, *ruled)))

    @property
    def selecting(self) -> list[Benchmark]:
        """The benchmarks that trials must run. The default rules add any others that have select items."""
        named = {_benchmark_id(figure) for figure in self.judged_by}
        named |= {benchmark.id for benchmark in self.guarding if benchmark.roles == {"bias", "utility"}}
        return [benchmark for benchmark in self.benchmarks if benchmark.id in named]

    @property
    def guarding(self) -> list[Benchmark]:
        return self.selectable if self.choose is None else []

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.model is None) == (self.models is None):
            raise ValueError("a sweep needs `model`, or several `models`, and not both")
        require_distinct_labels(self.named_models, [method.id for method in self.methods])
        if self.promote and not self.register_as:
            raise ValueError("`promote` needs `register`, since an alias belongs to a registered model")
        if any(rule.min_n or rule.min_coverage is not None for rule in self.choose or ()):
            raise ValueError(
                "`choose` reads point estimates, and takes no min_n or min_coverage; put them under `promote`"
            )
        self._require_figures_on_select()
        return self

    def _require_figures_on_select(self) -> None:
        if not self.goals:
            raise ValueError(
                "none of these benchmarks has a selection split (`select`); add one that has, such as ranking"
            )
        ids = [*BENCHMARKS, *(benchmark.id for benchmark in self.benchmarks)]
        for figure in self.judged_by:
            if _benchmark_id(figure) not in ids:
                known = [benchmark.headlines[0].name(benchmark.id) for benchmark in self.benchmarks]
                raise ValueError(f"no benchmark gives the figure {figure!r}; {suggest(figure, known)}")
        for benchmark in self.selecting:
            if not benchmark.selectable:
                raise ValueError(
                    f"{benchmark.id} has only a confirmation split (`confirm`), so no objective or rule may name it"
                )
            if benchmark.split:
                raise ValueError(
                    f"{benchmark.id} cannot set a split: trials run it on the selection split, and the chosen model on "
                    "the confirmation split"
                )
        if not self.objectives and not any("bias" in benchmark.roles for benchmark in self.selectable):
            raise ValueError(
                "no benchmark of bias here has a selection split (`select`); add one, such as ranking or crows-pairs"
            )


def _benchmark_id(figure: str) -> str:
    return figure.partition("/")[0]
