"""What a job can name."""

from unskew.benchmarks import BENCHMARKS
from unskew.data.datasets import NAMED_SETS
from unskew.data.text.prompts import BUILT_IN, RELEASED, describe
from unskew.methods import METHODS
from unskew.models.families import all_families
from unskew.models.family import Family


def inventory() -> dict[str, dict[str, str]]:
    """Gives what `unskew list` shows: in each section, a description of every name, those of plug-ins too."""
    prompts = {name: describe(name) for name in BUILT_IN}
    prompts[RELEASED] = (
        "the test queries of Berg et al. (2022), from UNSKEW_DATA/prompts; for the confirmation split only"
    )
    return {
        "benchmarks": {name: kind.__doc__ or "" for name, kind in BENCHMARKS.items()},
        "methods": {name: kind.__doc__ or "" for name, kind in METHODS.items()},
        "families": {family.name: _describe_family(family) for family in all_families()},
        "data": {
            name: f"{named.about}. From {named.terms.source}; labels: {named.terms.labellers}; {named.terms.licence}."
            for name, named in NAMED_SETS.items()
        },
        "prompts": prompts,
    }


def _describe_family(family: Family) -> str:
    about = f"Such a model {family.description}."
    if not family.scheme:
        return about
    verb = "starts" if family.needs_scheme else "may start"
    return f"{about} Its reference {verb} with `{family.scheme}`."
