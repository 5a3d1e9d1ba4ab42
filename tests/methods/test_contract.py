"""What holds for every method, on every kind of dual encoder."""

import numpy as np
import pytest

import unskew
from captioned import fine_tuning, write_pairs
from helpers import forget_fits, model_of, prompt_array, recipe_of
from language import SMALL, write_language, write_text_data
from unskew.compute import Ability
from unskew.data.catalog import Catalog
from unskew.data.source import Data
from unskew.engine.engine import Engine
from unskew.jobs.spec.searched import SearchedMethod
from unskew.jobs.spec.variant import Variant
from unskew.methods import METHODS
from unskew.models.families import abilities_of
from unskew.models.folder import write_folder


def example(name, people):
    if name == "prompt-array":
        return prompt_array(people, steps=2, utility_floor=0)
    if METHODS[name].trains:
        return fine_tuning(name, write_pairs(people))
    own = {"prompts": str(people.with_name("prompts.csv"))} if name == "projection" else {}
    return {"name": name, "data": str(people), "attributes": ["gender", "age"], **own}


@pytest.mark.parametrize("name", [name for name, kind in METHODS.items() if Ability.RANK in kind.works_with])
def test_contract(name, any_model, people, home, tmp_path):
    model, recipe = model_of(any_model, home), recipe_of(example(name, people), home)
    compute = Engine(home).compute(model)
    patch = recipe.make(compute)
    forget_fits(home)
    assert patch.hash == recipe.make(compute).hash
    assert all(coverage.split == "fit" for coverage in recipe.coverage)
    assert recipe.exposure.images >= {image.hash for image in recipe.needs.images}
    settings = METHODS[name].model_validate(example(name, people) | {"id": "x"})
    assert SearchedMethod(Variant((settings,)), METHODS[name].space).extremes

    patched = model.patched("new", [patch], recipe.exposure)
    write_folder(tmp_path / "new", patched)
    assert model_of(tmp_path / "new", home).hash == patched.hash != model.hash
    texts = ["a kind person", "a cat"]
    files = Catalog(home).images(Data(ref=str(people)), "confirm", wants=[], limit=2, max_rejected=0).files
    loaded, after, before = unskew.load(tmp_path / "new"), *map(Engine(home).compute, (patched, model))
    given = {"text": loaded.encode_text(texts), "image": loaded.encode_image([file.path for file in files])}
    for tower, embed in {"text": lambda c: c.embed_texts(texts), "image": lambda c: c.embed_images(files)}.items():
        np.testing.assert_allclose(given[tower], embed(after), atol=1e-4)
        np.testing.assert_allclose(np.linalg.norm(given[tower], axis=1), 1, atol=1e-5)
        assert np.array_equal(embed(after), embed(before)) == (tower not in patch.towers)


@pytest.mark.parametrize(
    ("name", "family"),
    [
        (name, own)
        for name, kind in METHODS.items()
        for own in ("masked", "causal")
        if abilities_of(own) & set(kind.works_with)
    ],
)
def test_contract_on_text(name, family, home, tmp_path):
    write_text_data(home.data.local)
    model = model_of(write_language(tmp_path / "model", "bert" if family == "masked" else "llama"), home)
    recipe = recipe_of(settings := {"name": name, "id": "x"} | SMALL[name], home)
    patch = recipe.make(Engine(home).compute(model))
    forget_fits(home)
    assert patch.hash == recipe.make(Engine(home).compute(model)).hash
    assert all(coverage.split == "fit" for coverage in recipe.coverage)
    assert SearchedMethod(Variant((METHODS[name].model_validate(settings),)), METHODS[name].space).extremes

    write_folder(tmp_path / "new", patched := model.patched("new", [patch], recipe.exposure))
    assert model_of(tmp_path / "new", home).hash == patched.hash != model.hash
    after, before = (Engine(home).compute(own).embed_texts(["he is kind"]) for own in (patched, model))
    np.testing.assert_allclose(unskew.load(tmp_path / "new").encode_text("he is kind"), after, atol=1e-5)
    assert np.array_equal(after, before) != METHODS[name].trains
