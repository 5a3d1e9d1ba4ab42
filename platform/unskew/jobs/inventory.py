"""What a job can name."""

from unskew.benchmarks import BENCHMARKS
from unskew.data.datasets import NAMED_SETS
from unskew.data.text.prompts import BUILT_IN, RELEASED, describe
from unskew.methods import METHODS


def inventory() -> dict[str, dict[str, str]]:
    return {
        "benchmarks": {name: kind.__doc__ or "" for name, kind in BENCHMARKS.items()},
        "methods": {name: kind.__doc__ or "" for name, kind in METHODS.items()},
        "data": {
            name: f"{named.about}. From {named.terms.source}; labels: {named.terms.labellers}; {named.terms.licence}."
            for name, named in NAMED_SETS.items()
        },
        "prompts": {name: describe(name) for name in BUILT_IN}
        | {RELEASED: "the test prompts of Berg et al. (2022), from UNSKEW_DATA/prompts; confirm only"},
    }
