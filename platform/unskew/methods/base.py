"""The base class of every debiasing method, and the recipe that it returns.

A method turns data into a patch, which is a stored change to a model. It does so in two steps:

1. `Method.prepare` checks the settings against the data, and fixes the items to learn from. It needs no model, so a
   mistake is reported before anything costly starts. It returns a `Recipe`.
2. `Recipe.make` asks a `Compute` for one model's embeddings, replies or training, and returns the patch.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Protocol

from unskew.compute import Ability, Compute, Needs
from unskew.data.catalog import Catalog
from unskew.data.seen import Exposure
from unskew.methods.search_space import Range
from unskew.models.model import Model
from unskew.models.patches.kinds import Patch, Tower
from unskew.result import Coverage
from unskew.settings import Named


class Recipe(Protocol):
    """A recipe is a method together with the items that it learns from. It can make a patch for any fitting model.

    Any object with these members will do. `ClosedFormRecipe` supplies them for a method that needs no training.
    """

    @property
    def needs(self) -> Needs:
        """Lists the images, texts and prompts that `make` will ask about, so that a job can encode them together."""

    @property
    def exposure(self) -> Exposure:
        """Names the items and concepts that the patch learns from. The patched model is never judged on them."""

    @property
    def coverage(self) -> list[Coverage]:
        """Tells the report, for each data set, how many items were used and why the others were left out."""

    @property
    def protocol(self) -> str:
        """Hashes the items, with their labels. It must change whenever they do, and not when their files move."""

    def make(self, compute: Compute) -> Patch:
        """Makes the patch for the model behind `compute`. The same model and recipe must give the same patch.

        A sweep calls this in every trial, so costly work belongs in `compute.train` or `compute.remember`, which cache
        it. Any sentences under `origin["fit"]["notes"]` of the patch are shown in the report.
        """


class Method(Named, ABC):
    """A debiasing method is a frozen set of settings that can prepare a `Recipe`.

    A subclass declares its settings as pydantic fields, which job files, `--set` and sweeps then accept. It also sets
    `space` and `data_settings`, and implements `sources` and `prepare`. The defaults of the other members describe a
    method that trains the text tower of a model that ranks images. To fit something on labelled images' embeddings,
    start from `ClosedFormMethod`, which leaves only `prepare` to write.

    The command line fills in the fields called `data`, `captions`, `attributes` and `prompts` from its flags.
    """

    space: ClassVar[Mapping[str, Range]]
    """A sweep searches these ranges, by the setting's name, for the settings that its job leaves out."""
    data_settings: ClassVar[tuple[str, ...]]
    """These settings decide which items the method learns from. A sweep encodes ahead for all their values."""
    after_fit: ClassVar[tuple[str, ...]] = ()
    """These settings only shape how a fit is applied, so all their values share one fit."""
    trains: ClassVar[bool] = True
    """Whether the patch changes what happens inside a tower. If not, it acts on finished embeddings or on a prompt."""
    works_with: ClassVar[tuple[Ability, ...]] = (Ability.RANK,)
    """The method can change a model that has any of these abilities."""
    closed_form: ClassVar[bool] = False
    """Whether its fit is a quick calculation on embeddings, so that a sweep can run its trials in turn."""
    comes_last: ClassVar[bool] = False
    """Whether its patch acts on a ranking, so that no other can follow it."""
    reads_captions: ClassVar[bool] = False
    """Whether its `data` is captioned images. If not, any images there are people with group labels."""

    @property
    @abstractmethod
    def sources(self) -> set[str]:
        """Names the data sets and prompt sets that the method learns from, so that benchmarks keep to other splits."""

    @abstractmethod
    def prepare(self, catalog: Catalog) -> Recipe:
        """Takes the `fit` items from the catalog, and raises an `InputError` if the settings cannot work with them."""

    def require_fit(self, model: Model) -> None:
        """Raises an `InputError` for a model that has the right abilities, but that these settings cannot change."""
        return

    @property
    def companions(self) -> Mapping[str, "Method"]:
        """Gives, by name, the controls that are measured beside the method, and are neither saved nor registered."""
        return {}

    @property
    def is_control(self) -> bool:
        """Tells whether these settings leave out the method's key idea, to show what that idea adds."""
        return False

    @property
    def trains_once(self) -> bool:
        """Tells whether the patch rests on one training run, whose seed no interval covers."""
        return self.trains

    @property
    def towers(self) -> Sequence[Tower]:
        """Names the towers that must encode their inputs again once the model is patched."""
        return ["text"] if self.trains else []

    def blocks_to_train(self, model: Model) -> Mapping[Tower, int]:
        """Gives how many last blocks change, for each tower that must run again and whose other blocks stay frozen."""
        return {}

    def operations(self, catalog: Catalog, model: Model) -> float:
        """Estimates the floating-point operations of training, from which a job's duration is forecast."""
        return 0
