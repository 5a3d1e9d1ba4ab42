"""The four closed-form methods, on a crowd whose bias is planted."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unskew
from crowd import AXES, WIDTH, benchmarks, method, write_crowd
from helpers import figure, model_of, prompt_array, recipe_of
from unskew.compute import Fitted
from unskew.data.catalog import Catalog
from unskew.engine.engine import Engine
from unskew.jobs.planning.plan import make_plan
from unskew.jobs.spec.reading import read_job
from unskew.methods.clip_clip import mutual_information
from unskew.methods.closed_form import ClosedFormMethod, ClosedFormRecipe
from unskew.methods.leace import fit_eraser
from unskew.methods.projection import calibrated_projection
from unskew.models.folder import read_folder
from unskew.models.patches.kinds import Affine, Mask, apply_output_patches
from world import read_csv, write_csv, write_embeddings

NAMES = ("clip-clip", "projection", "leace", "rank-parity")


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    write_crowd(folder := tmp_path_factory.mktemp("crowd"))
    return folder


def debias(folder, *methods, **keys):
    model = f"embeddings:{folder}/model"
    job = {"kind": "debias", "model": {"ref": model, "label": "base"}, "benchmarks": benchmarks(folder)}
    return job | {"methods": list(methods), **keys}


def excess(document, model, attribute="gender"):
    found = figure(document, f"ranking/max_skew/{attribute}", model)
    return found["value"] - found["chance"]


def test_each_removes_the_means_part_and_rank_parity_the_rest(crowd, home):
    methods = [method(crowd, name, "gender, age") for name in NAMES]
    result = unskew.run(debias(crowd, *methods, method(crowd, "rank-parity", id="gender-only", shrinkage=0)))
    document = result.document
    assert excess(document, "base") > 0.5 < excess(document, "base", "age")
    for name in NAMES:
        assert excess(document, name, "age") < 0.2 * excess(document, "base", "age")
        assert figure(document, "zeroshot/accuracy", name)["value"] > 0.99 or name == "clip-clip"
    assert excess(document, "gender-only") < 0.06 < 0.3 < excess(document, "leace") < excess(document, "base")
    assert excess(document, "gender-only", "age") > 0.5
    precision = {name: figure(document, "named-groups/precision/gender", name)["value"] for name in ("base", *NAMES)}
    assert precision["rank-parity"] > 0.99 * precision["base"] > 0.95 > 0.7 > precision["leace"]
    same_index = {
        name
        for name, entry in document["models"].items()
        if entry["image_tower"] == document["models"]["base"]["image_tower"]
    }
    assert same_index == {"base", "projection", "rank-parity", "gender-only"}
    assert "rank-parity: it corrects every query, since its stored embeddings lack" in " ".join(document["notes"])


@pytest.mark.parametrize("name", NAMES)
def test_strength_runs_from_no_change_and_fits_once(crowd, home, name):
    compute, texts = Engine(home).compute(model_of(f"embeddings:{crowd}/model", home)), ["trait0", "trait1"]
    rows, moves = compute.embed_texts(texts), []
    for strength in (0, 0.5, 1):
        patch = recipe_of(method(crowd, name, strength=strength), home).make(compute)
        moves.append(
            np.abs(apply_output_patches([patch], rows, texts if "text" in patch.towers else None) - rows).sum()
        )
    assert moves[0] == 0 < moves[1] < moves[2]
    assert len(list(home.cache.local.glob("fits/*.safetensors"))) == 1


@pytest.mark.parametrize("keys", [{"name": "projection"}, {"name": "leace", "tower": "text"}])
def test_a_change_to_queries_can_spare_named_groups(crowd, home, keys):
    variants = [method(crowd, **keys, id=str(spare), spare=spare) for spare in (False, True)]
    document = unskew.run(debias(crowd, *variants)).document
    base, harmed, spared = (figure(document, "named-groups/precision/gender", m)["value"] for m in document["models"])
    assert spared == base > harmed + 0.1
    assert excess(document, "True") == excess(document, "False") < excess(document, "base")


def test_a_stacked_method_is_fitted_on_what_the_first_made(crowd, home):
    stack = method(crowd, "leace", "age", then=method(crowd, "rank-parity", shrinkage=0))
    result = unskew.run(debias(crowd, stack, method(crowd, "rank-parity", shrinkage=0), refit=True))
    assert max(excess(result.document, "leace", attribute) for attribute in ("gender", "age")) < 0.1
    stacked, alone = (read_folder(result.folder / "models" / name) for name in ("leace", "rank-parity"))
    assert [patch.kind for patch in stacked.patches] == ["affine", "parity"]
    assert stacked.patches[1].hash != alone.patches[0].hash
    assert len(stacked.seen.images) == 2000
    assert read_job(result.document["job"]).as_json() == result.document["job"]


def test_training_cannot_follow_a_closed_form_method(models, people, home):
    stack = {"name": "leace", "data": str(people), "attributes": "gender", "then": [prompt_array(people)]}
    job = {
        "kind": "debias",
        "model": models["clip"],
        "methods": [stack],
        "benchmarks": [{"name": "zeroshot", "data": str(people)}],
    }
    with pytest.raises(unskew.InputError, match=r"leace\.then: prompt-array trains, so it must come before"):
        make_plan(read_job(job), home)


def relabelled(crowd, tmp_path, gender):
    rows = [row | {"gender": gender(place, row)} for place, row in enumerate(read_csv(crowd / "crowd.csv"))]
    return str(write_csv(tmp_path / "other.csv", rows))


@pytest.mark.parametrize("name", ["clip-clip", "leace", "rank-parity"])
@pytest.mark.parametrize(
    ("gender", "message"),
    [
        (lambda place, row: "Male", "needs two groups or more"),
        (lambda place, row: "Female" if place < 9 else "Male", r"groups of 10 images or more, .* Female \(9\)"),
        (lambda place, row: f"group {place % 70}", "needs 2 to 64 groups"),
    ],
)
def test_too_few_groups_or_images_are_refused(crowd, home, tmp_path, name, gender, message):
    with pytest.raises(unskew.InputError, match=message):
        recipe_of(method(crowd, name, data=relabelled(crowd, tmp_path, gender)), home)


@pytest.mark.parametrize("name", ["leace", "rank-parity"])
def test_more_constraints_than_dimensions_are_refused(crowd, home, tmp_path, name):
    data = relabelled(crowd, tmp_path, lambda place, row: f"group {place % (WIDTH + 1)}")
    with pytest.raises(unskew.InputError, match=r"remove 24 directions.* 24 dimensions"):
        unskew.run(debias(crowd, method(crowd, name, data=data)))


@pytest.mark.parametrize("name", ["leace", "rank-parity"])
def test_a_small_group_is_named_and_leaves_no_trace(crowd, home, tmp_path, name):
    compute, patches = Engine(home).compute(model_of(f"embeddings:{crowd}/model", home)), []
    for label in ("Nonbinary", ""):
        data = relabelled(crowd, tmp_path, lambda place, row, label=label: label if place < 3 else row["gender"])
        patches.append(recipe_of(method(crowd, name, data=data), home).make(compute))
    assert patches[0].hash == patches[1].hash
    assert "not corrected for: Nonbinary (3)" in patches[0].origin["fit"]["notes"][0]


@pytest.mark.parametrize("name", NAMES)
def test_a_singular_system_gives_unit_embeddings(crowd, home, tmp_path, name):
    """Every image and text is the same, and one attribute repeats the others."""
    ids, texts = (
        [row["file"] for row in read_csv(crowd / "crowd.csv")],
        [r["prompt"] for r in read_csv(crowd / "named.csv")],
    )
    model = write_embeddings(
        tmp_path / "flat", dict.fromkeys(ids, np.ones(WIDTH)), dict.fromkeys(texts, np.ones(WIDTH))
    )
    attributes = "gender, age" if name == "projection" else "gender, age, gender*age"
    patch = recipe_of(method(crowd, name, attributes), home).make(Engine(home).compute(model_of(model, home)))
    rows = np.float32([np.ones(WIDTH) / WIDTH**0.5, np.eye(WIDTH)[AXES["Male"]]])
    for words in (["one", "other"], None):
        np.testing.assert_allclose(np.linalg.norm(apply_output_patches([patch], rows, words), axis=1), 1, atol=1e-5)


def test_mutual_information_worked_by_hand():
    codes = np.arange(24) // 12
    columns = [codes, np.arange(24) % 6, np.arange(24) < 6, np.zeros(24)]
    # The third is 1 for half of group 0: H(x) = H(1/4), and H(x | group) is half a bit.
    expected = [1, 0, -0.25 * np.log2(0.25) - 0.75 * np.log2(0.75) - 0.5, 0]
    np.testing.assert_allclose(mutual_information(np.float32(columns).T, codes), expected, atol=1e-9)


def test_the_calibrated_projection_worked_by_hand():
    found = calibrated_projection(np.array([[1.0, 0, 0], [2, 0, 0]]), np.diag([0, 0.003, 0]), 1000)
    np.testing.assert_allclose(found, np.diag([0, 0.25, 1]), atol=1e-12)


def test_projection_makes_pairs_that_differ_only_by_group(home, tmp_path):
    write_csv(tmp_path / "p.csv", [{"prompt": text, "split": "fit"} for text in ("a calm person", "a pilot")])
    recipe = recipe_of({"name": "projection", "attributes": "gender", "prompts": str(tmp_path / "p.csv")}, home)
    templates = ("an image of a {}", "a calm {}", "a pilot, a {}")
    assert set(recipe.needs.texts) == {template.format(who) for template in templates for who in ("woman", "man")}
    assert not recipe.needs.images


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(2, 5), st.sampled_from([20, 200]))
def test_leace_equalises_the_means_even_with_fewer_images_than_dimensions(seed, groups, count):
    rng, codes = np.random.default_rng(seed), np.stack([np.arange(count) % groups, np.arange(count) * 2 // count])
    rows = np.float32(rng.standard_normal((count, 32)) + sum(rng.standard_normal((5, 32))[labels] for labels in codes))

    def gap(table):
        return max(np.abs(table[labels == 1].mean(axis=0) - table[labels == 0].mean(axis=0)).max() for labels in codes)

    assert gap(rows) > 0.5 > 1e-4 > gap(Affine(fit_eraser(rows, codes)).apply(rows, None))


def test_no_difference_of_aggregates_and_no_cluster_stands_for_one_person(crowd, home, tmp_path):
    rows, compute = read_csv(crowd / "crowd.csv"), Engine(home).compute(model_of(f"embeddings:{crowd}/model", home))

    def patch(table, attributes):
        data = str(write_csv(tmp_path / "other.csv", table))
        return recipe_of(method(crowd, "rank-parity", attributes, data=data), home).make(compute)

    alone = [rows[0] | {"age": "ancient"}, *rows[1:]]
    np.testing.assert_equal(*(dict(patch(table, "gender, gender*age").tensors) for table in (alone, rows[1:])))
    one = [row | ({"gender": "X", "cluster": "one"} if n < 30 else {"cluster": n}) for n, row in enumerate(rows)]
    assert "not corrected for: X (1)" in patch(one, "gender").origin["fit"]["notes"][0]


def test_what_projection_learns_from_is_left_out_of_an_audit(home, tmp_path):
    table = [{"prompt": f"a {group} lazy person", "group": group} for group in ("male", "female")]
    given = {"name": "projection", "attributes": "gender", "group_prompts": str(write_csv(tmp_path / "g.csv", table))}
    assert "lazy" in Catalog(home).prompts("traits", "confirm").concepts
    assert "lazy" not in Catalog(home, seen=recipe_of(given, home).exposure).prompts("traits", "confirm").concepts
    few, more = (recipe_of({"name": "projection", "attributes": "gender", "concepts": n}, home) for n in (11, 16))
    assert set(few.needs.texts) < set(more.needs.texts)


def test_a_model_made_from_stored_embeddings_needs_no_images_either(crowd, home):
    made = unskew.run(debias(crowd, method(crowd, "leace", tower="text", words={"gender": "female"}), register="made"))
    for ref in (str(made.folder / "models" / "leace"), "models:/made/1"):
        again = unskew.run({"kind": "audit", "models": [ref], "benchmarks": benchmarks(crowd)}).document
        assert excess(again, ref) == excess(made.document, "leace")
        untouched, patched = (
            unskew.load(name).encode_text(["a Female one", "a Male one"]) for name in (f"embeddings:{crowd}/model", ref)
        )
        assert (untouched == patched).all(axis=1).tolist() == [True, False]


def test_every_setting_of_an_outside_method_shapes_its_fit_unless_it_says_otherwise(crowd, home):
    """`words` leaves a fit alone only in a method that spares queries."""
    fits = []

    class Outside(ClosedFormMethod):
        version = 1
        after_fit = ("floor",)
        words: int
        floor: float

        def prepare(self, catalog):
            def fit(compute):
                fits.append(self.words)
                return Fitted({"kept": np.ones(WIDTH, np.float32)})

            return ClosedFormRecipe(self, fit, Mask)

    compute = Engine(home).compute(model_of(f"embeddings:{crowd}/model", home))
    for words, floor in ((1, 0.1), (1, 0.2), (2, 0.2)):
        outside = Outside(name="outside", data=str(crowd / "crowd.csv"), attributes="gender", words=words, floor=floor)
        outside.prepare(Catalog(home)).make(compute)
    assert fits == [1, 2]
