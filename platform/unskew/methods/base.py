"""What every method is: settings, which become a recipe for a patch once they meet the data."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Protocol

from unskew.compute import Ability, Compute, Needs
from unskew.data.catalog import Catalog
from unskew.data.seen import Exposure
from unskew.methods.space import Range
from unskew.models.model import Model
from unskew.models.patches.kinds import Patch, Tower
from unskew.result import Coverage
from unskew.settings import Named


class Recipe(Protocol):
    """A method on fixed `fit` items."""

    @property
    def needs(self) -> Needs: ...

    @property
    def exposure(self) -> Exposure: ...

    @property
    def coverage(self) -> list[Coverage]: ...

    @property
    def protocol(self) -> str:
        """Hashes the items, with their labels."""

    def make(self, compute: Compute) -> Patch:
        """What is costly goes through `compute`, which caches it."""


class Method(Named, ABC):
    space: ClassVar[Mapping[str, Range]]
    """What a sweep searches, for the settings that its job leaves out."""
    trains: ClassVar[bool] = True
    """Whether it changes what happens inside a tower. If not, its patch acts on finished embeddings."""
    data_settings: ClassVar[tuple[str, ...]]
    """The settings that decide which items it learns from. A sweep encodes ahead for all their values."""
    after_fit: ClassVar[tuple[str, ...]] = ()
    """The settings that only shape how a trained change is applied."""
    works_with: ClassVar[tuple[Ability, ...]] = (Ability.RANK,)
    """It can change a model that has any of these abilities."""

    @property
    def companions(self) -> Mapping[str, "Method"]:
        """By name, the controls that are measured beside it, and are neither saved nor registered."""
        return {}

    @property
    @abstractmethod
    def sources(self) -> set[str]:
        """The data and prompts that it learns from."""

    @property
    def towers(self) -> Sequence[Tower]:
        """Those that must encode again."""
        return ["text"] if self.trains else []

    def operations(self, catalog: Catalog, model: Model) -> float:
        """Roughly, the floating-point operations of its training."""
        return 0

    def require_fit(self, model: Model) -> None:
        """Refuses a model with the right abilities that these settings cannot change."""
        return

    @abstractmethod
    def prepare(self, catalog: Catalog) -> Recipe: ...
