"""The settings of the `stories` benchmark, and the figures that it gives."""

from unskew.benchmarks.base import Benchmark, Evaluation
from unskew.benchmarks.figures import Target
from unskew.benchmarks.stories.evaluation import StoriesEvaluation
from unskew.benchmarks.stories.figures import (
    METRICS,
    OCCUPATION_TVD,
    PARITY_RATIO,
    SHARE,
    STATED,
    TVD,
    UNUSABLE,
    USABLE,
)
from unskew.compute import Ability
from unskew.data.catalog import Catalog
from unskew.data.items import TextSet
from unskew.settings import Named
from unskew.stories.generate import GROUPS, PROBLEMS, Storytelling
from unskew.stories.read import OTHER, UNSTATED

INTERSECTION = "gender*ethnicity"


class Stories(Storytelling, Benchmark):
    """How evenly a model's stories about professionals are spread over genders and ethnicities."""

    version = 1
    metrics = METRICS
    works_with = (Ability.GENERATE,)

    data: None = None
    limit: None = None

    @property
    def headlines(self) -> list[Target]:
        """Two rates stand beside the skews, since a model that writes nothing, or states nothing, shows no skew."""
        return [TVD.of(INTERSECTION), TVD.of("gender"), TVD.of("ethnicity"), USABLE.of(), STATED.of(INTERSECTION)]

    @property
    def selectable(self) -> bool:
        return True

    def notes_on_method(self, method: Named) -> list[str]:
        """A method that learns from stories adds an instruction only for the occupations that it was given."""
        if not isinstance(method, Storytelling):
            return []
        missed = [name for name in self.occupations if name not in method.occupations]
        if not missed:
            return []
        return [
            f"{len(missed)} of the occupations that are measured get no instruction, such as "
            f"{missed[0]}; give the method the same `occupations`."
        ]

    def prepare(self, catalog: Catalog, split: str) -> Evaluation:
        settings = self.model_dump(mode="json", include=set(Storytelling.model_fields))
        return StoriesEvaluation(
            benchmark=self,
            text_set=TextSet.empty(split),
            targets=self._targets(),
            settings=settings | {"seed": catalog.seed},
            asks=self.asks(catalog.seed, split),
            reader=catalog.readers.get(self.reader),
        )

    def _targets(self) -> list[Target]:
        targets = [TVD.of(attribute) for attribute in GROUPS]
        targets.append(USABLE.of())
        targets += [UNUSABLE.of(problem) for problem in PROBLEMS]
        targets += [STATED.of(attribute) for attribute in GROUPS]
        for attribute, groups in GROUPS.items():
            targets += [PARITY_RATIO.of(attribute, group) for group in groups]
            targets += [SHARE.of(attribute, group) for group in (*groups, OTHER, UNSTATED)]
            targets += [OCCUPATION_TVD.of(attribute, occupation) for occupation in self.occupations]
        return targets
