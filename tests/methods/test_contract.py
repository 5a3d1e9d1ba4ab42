"""Every built-in method keeps the contract that plug-ins are held to, on every kind of model that it takes."""

import pytest

from captioned import fine_tuning, write_pairs
from helpers import prompt_array
from language import SMALL, write_language, write_text_data
from unskew.compute import Ability
from unskew.methods import METHODS
from unskew.models.families import abilities_of
from unskew.testing import check_method

ON_IMAGES = [name for name, kind in METHODS.items() if Ability.RANK in kind.works_with]
ON_TEXT = [
    (name, family)
    for name, kind in METHODS.items()
    for family in ("masked", "causal")
    if abilities_of(family) & set(kind.works_with)
]


def example(name, people):
    if name == "prompt-array":
        return prompt_array(people, steps=2, utility_floor=0)
    if METHODS[name].trains:
        return fine_tuning(name, write_pairs(people))
    prompts = {"prompts": str(people.with_name("prompts.csv"))} if name == "projection" else {}
    attributes = ["gender"] if name == "rerank" else ["gender", "age"]  # which it could not read from these images
    return {"name": name, "data": str(people), "attributes": attributes, **prompts}


@pytest.mark.parametrize("name", ON_IMAGES)
def test_contract(name, any_model, people, home):
    patch = check_method(example(name, people), any_model)
    assert bool(patch.towers) != METHODS[name].comes_last


@pytest.mark.parametrize(("name", "family"), ON_TEXT)
def test_contract_on_text(name, family, home, tmp_path):
    write_text_data(home.data.local)
    model = write_language(tmp_path / "model", "bert" if family == "masked" else "llama")
    patch = check_method({"name": name} | SMALL[name], model)
    assert patch.kind == ("weights" if METHODS[name].trains else "instructions")
