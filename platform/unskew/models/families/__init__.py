"""The families of models: a file or a folder for each that is built in, and those of the installed plug-ins."""

from unskew.compute import Ability
from unskew.errors import InputError
from unskew.models.families.chat.family import ChatFamily
from unskew.models.families.generative.family import GenerativeFamily
from unskew.models.families.language.family import CausalFamily, MaskedFamily
from unskew.models.families.open_clip.family import OpenClipFamily
from unskew.models.families.python_object.family import PythonObjectFamily
from unskew.models.families.search_log import SearchLogFamily
from unskew.models.families.stored_embeddings.family import StoredEmbeddingsFamily
from unskew.models.families.transformers_dual.family import TransformersDualFamily
from unskew.models.family import Family
from unskew.plugins import FAMILY_GROUP, Registry

_BUILT_IN: tuple[type[Family], ...] = (
    TransformersDualFamily,
    GenerativeFamily,
    MaskedFamily,
    CausalFamily,
    OpenClipFamily,
    StoredEmbeddingsFamily,
    SearchLogFamily,
    ChatFamily,
    PythonObjectFamily,
)
FAMILIES = Registry[Family](FAMILY_GROUP, Family, {family.name: family for family in _BUILT_IN})


def family_named(name: str) -> Family:
    if name not in FAMILIES:
        raise InputError(f"the model is of the family {name!r}; install the plug-in that adds it, or upgrade unskew")
    family = FAMILIES[name]
    if family.name != name:
        raise InputError(f"the plug-in {name!r} is a family named {family.name!r}; give both one name")
    versions = tuple(f"{package}=={version}" for package, version in FAMILIES.versions(name).items())
    return family(plugin_version=versions)


def all_families() -> list[Family]:
    """Plug-ins come first, so that one can claim a checkpoint which a built-in family would refuse."""
    plugins = [name for name in FAMILIES if name not in FAMILIES.built_in]
    return [family_named(name) for name in (*plugins, *FAMILIES.built_in)]


def family_of_scheme(ref: str) -> Family | None:
    """The family whose scheme starts a reference."""
    return next((family for family in all_families() if family.scheme and ref.startswith(family.scheme)), None)


def ability_sets() -> list[frozenset[Ability]]:
    """What the models of each family can do at most."""
    return [family.abilities for family in all_families()]


def abilities_of(name: str) -> frozenset[Ability]:
    """What the models of a family can do at most, by its stored name. Nothing is known of a missing plug-in's."""
    return FAMILIES[name].abilities if name in FAMILIES else frozenset()


def names_log(ref: str) -> bool:
    """Whether the reference is to a log of search results, which shows before any file is read."""
    family = family_of_scheme(ref)
    return family is not None and Ability.REPLAY in family.abilities
