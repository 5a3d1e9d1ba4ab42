"""What every method is: settings, which become a recipe for a patch once they meet the data."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Protocol

from unskew.compute import Compute, Needs
from unskew.data.catalog import Catalog
from unskew.exposure import Exposure
from unskew.methods.space import Range
from unskew.models.model import Model
from unskew.models.patches import Patch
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
    data_settings: ClassVar[tuple[str, ...]]
    """The settings that decide which items it learns from. A sweep encodes ahead for all their values."""

    @property
    @abstractmethod
    def sources(self) -> set[str]:
        """The data and prompts that it learns from."""

    @property
    @abstractmethod
    def text_passes(self) -> float:
        """The cost of a fit, in texts encoded."""

    @abstractmethod
    def require_fit(self, model: Model) -> None:
        """Refuses a model that these settings cannot change."""

    @abstractmethod
    def prepare(self, catalog: Catalog) -> Recipe: ...
