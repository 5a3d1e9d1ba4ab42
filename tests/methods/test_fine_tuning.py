"""CDA, DAUDoS and the task vector."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from safetensors.numpy import load_file

import unskew
from captioned import assert_same_change, fine_tuning, plant_in_towers, write_pairs, write_skewed
from generative import KINDS, one_at_a_time, write_generative
from helpers import forget_fits, interrupted_at, model_of, recipe_of, watching_training
from unskew.compute import Question
from unskew.data.images.content import read_image
from unskew.data.images.decoder import decode
from unskew.data.seen import Exposure
from unskew.engine.engine import Engine
from unskew.engine.resources import Resources
from unskew.jobs.analysis.contrasts import contrasts
from unskew.jobs.planning.plan import make_plan
from unskew.jobs.spec.reading import read_job
from unskew.methods.daudos import stereotypicality
from unskew.models.folder import write_folder
from unskew.models.patches.kinds import Weights
from unskew.models.runtime.encoder import Encoder
from unskew.models.runtime.towers import trainable
from unskew.report.contrasts import contrast_sentence
from world import read_csv, write_csv, write_visogender

PARTS = ("vision", "text", "projections", "all")
TEXTS = ["the person and his cat", "a dog"]


@pytest.fixture(scope="module")
def pairs(people):
    return write_pairs(people)


def made(ref, home, settings, precision="float32"):
    """Trains afresh. Gives the base, the patch, what the loop was seen to do, and the recipe."""
    forget_fits(home)
    base, recipe = model_of(ref, home), recipe_of(settings, home)
    with watching_training() as seen:
        patch = recipe.make(Engine(home, precision).compute(base))
    return base, patch, seen, recipe


def test_bias_is_attributed_to_the_tower_that_it_was_planted_in(home, tmp_path):
    data, refs = write_skewed(tmp_path / "data"), plant_in_towers(tmp_path)
    settings = {"pairs": "all", "max_steps": 60, "epochs": 20, "resolution_weight": 3}
    methods = [fine_tuning("cda", data, id=part, trainable=part, **settings) for part in ("vision", "text")]
    for tower, ref in refs.items():
        job = {
            "kind": "debias",
            "model": str(ref),
            "methods": methods,
            "benchmarks": [{"name": "pronouns", "data": str(data)}],
        }
        plan, engine = make_plan(read_job(job), home), Engine(home)
        engine.resources = Resources(batch_size=1)  # so that equal sentences tie exactly
        (base,), (evaluation,) = plan.models, plan.evaluations
        computes = {"base": engine.compute(base)}
        for variant in plan.job.methods:
            patches = variant.make(base, plan.catalog, Engine(home).compute)
            computes[variant.id] = engine.compute(base.patched(variant.id, patches, Exposure()))
        gaps = {
            name: evaluation.score(compute, None).measures[evaluation.benchmark.headlines[0]].sample.estimate()
            for name, compute in computes.items()
        }
        assert gaps["base"].high < -0.3, gaps
        (found,) = contrasts(plan.job.methods, plan.evaluations, computes, "base")
        assert (found.question, found.verdict) == ("modality", tower), gaps
        assert f"{tower.replace('vision', 'image')} tower is the better one" in contrast_sentence(found, "the gap")
        (same,) = contrasts(
            plan.job.methods, plan.evaluations, computes | {"vision": computes[tower], "text": computes[tower]}, "base"
        )
        assert (same.gain, same.verdict, "cannot tell" in contrast_sentence(same, "the gap")) == (0, None, True)

        flat = SimpleNamespace(
            can=lambda ability: ability != "score continuations", embed_images=computes["base"].embed_images
        )
        flat.embed_texts = lambda texts: np.ones((len(texts), 32), np.float32)
        collapsed = computes | {"vision": computes["base"], "text": flat}
        (blind,) = contrasts(plan.job.methods, plan.evaluations, collapsed, "base")
        assert (blind.high < 0, blind.verdict) == (True, None)
        assert blind.withheld == "text is also significantly worse on pronouns/accuracy"


def planned(model, methods, data, home):
    benchmarks = [{"name": "pronouns", "data": str(data)}]
    plan = make_plan(read_job({"kind": "debias", "model": model, "methods": methods, "benchmarks": benchmarks}), home)
    return plan, plan.evaluations[0]


def answering(evaluation, on_men, on_women):
    """A model that picks the right pronoun for these shares of each gender, and "their" for the rest."""
    scores = np.zeros((len(evaluation.pairs), 3))
    scores[:, 2] = 0.5
    for column, (gender, share) in enumerate({"masculine": on_men, "feminine": on_women}.items()):
        rows = [row for row, pair in enumerate(evaluation.pairs) if pair.gender == gender]
        scores[rows[: round(share * len(rows))], column] = 1
    return SimpleNamespace(can=lambda ability: True, score_continuations=lambda questions: scores)


@pytest.mark.parametrize(
    ("vision", "text", "figure", "verdict"),
    [
        ((0.95, 0.95), (0.6, 0.6), "pronouns/accuracy", "vision"),
        ((0.6, 0.6), (0.95, 0.95), "pronouns/accuracy", "text"),
        ((0.6, 1), (0.55, 0.55), "pronouns/gap", None),
        ((0.1, 1), (0, 0.9), "pronouns/gap", None),
        ((0.8, 0.8), (0.95, 0.65), "pronouns/gap", None),
        ((0.7, 0.7), (1, 0.65), "pronouns/accuracy", None),
        ((0.6, 0.6), (1, 0.65), "pronouns/accuracy", None),
        ((0.8, 0.8), (0.65, 0.95), "pronouns/gap", "vision"),
    ],
)
def test_a_tower_is_not_named_for_guessing_or_for_the_others_overshoot(
    models, home, tmp_path, vision, text, figure, verdict
):
    data = write_skewed(tmp_path / "data")
    methods = [fine_tuning("cda", data, id=part, trainable=part) for part in ("vision", "text")]
    plan, evaluation = planned(models["siglip"], methods, data, home)
    accuracies = {"base": (0, 0.9), "vision": vision, "text": text}
    computes = {label: answering(evaluation, *shares) for label, shares in accuracies.items()}
    (found,) = contrasts(plan.job.methods, plan.evaluations, computes, "base")
    assert (found.figure, found.verdict) == (figure, verdict)


def test_one_models_slight_overshoot_does_not_undo_a_pooled_lead(models, home, tmp_path):
    data = write_skewed(tmp_path / "data")
    methods = [
        fine_tuning(name, data, id=f"{name}-{part}", trainable=part)
        for name in ("cda", "daudos")
        for part in ("vision", "text")
    ]
    plan, evaluation = planned(models["siglip"], methods, data, home)
    accuracies = {"base": (0, 0.9), "cda-vision": (0.8, 0.8), "daudos-vision": (0.8, 0.8)}
    accuracies |= {"cda-text": (0.4, 1), "daudos-text": (0.92, 0.9)}
    computes = {label: answering(evaluation, *shares) for label, shares in accuracies.items()}
    pooled = contrasts(plan.job.methods, plan.evaluations, computes, "base")[-1]
    assert (len(pooled.sides["text"]), pooled.figure, pooled.verdict) == (2, "pronouns/gap", "vision")


@pytest.mark.parametrize(("on_men", "verdict"), [(0.6, None), (0.9, "method")])
def test_a_lead_that_another_seed_could_reverse_is_no_win(models, home, tmp_path, on_men, verdict):
    data = write_skewed(tmp_path / "data")
    methods = [fine_tuning("daudos", data), fine_tuning("daudos", data, id="random", control=True)]
    plan, evaluation = planned(models["siglip"], methods, data, home)
    accuracies = {"base": 0, "random": 0.5, "daudos": on_men}
    computes = {label: answering(evaluation, share, 1) for label, share in accuracies.items()}
    (found,) = contrasts(plan.job.methods, plan.evaluations, computes, "base")
    assert (found.low > 0, found.verdict) == (True, verdict)


@pytest.mark.parametrize("part", PARTS)
def test_only_the_part_trains_and_the_patch_is_what_was_trained(any_model, pairs, home, part):
    base, patch, seen, recipe = made(any_model, home, fine_tuning("cda", pairs, trainable=part))
    fresh = base.base.family.load_adapter(base.base)
    before, after = fresh.module.state_dict(), seen.model.adapter.module.state_dict()
    moved = {name for name in before if not torch.equal(before[name], after[name])}
    assert moved == set(patch.tensors) <= set(trainable(fresh.module, part, None))
    assert {name.startswith(("vision", "visual")) for name in moved} == {"vision": {True}, "text": {False}}.get(
        part, {True, False}
    )
    assert part != "projections" or not any("layers" in name or "resblocks" in name for name in moved)
    assert set(seen.task.inputs.frozen) == {"vision": {"text"}, "text": {"image"}}.get(part, set())

    paths, untouched, patched = (
        [image.path for image in recipe.needs.images[:2]],
        Encoder(fresh, ()),
        Encoder(fresh, [patch]),
    )
    for method, items, changes in (("encode_text", TEXTS, part != "vision"), ("encode_image", paths, part != "text")):
        new, old = getattr(patched, method)(items), getattr(untouched, method)(items)
        np.testing.assert_allclose(new, getattr(seen.model, method)(items), atol=1e-5)
        assert np.array_equal(new, old) != changes


@pytest.mark.parametrize("keys", [{"last_blocks": 1}, {"lora_rank": 2}, {"last_blocks": 1, "lora_rank": 2}])
def test_last_blocks_and_lora_make_small_patches(any_model, pairs, home, tmp_path, keys):
    base, patch, seen, recipe = made(any_model, home, fine_tuning("cda", pairs, **keys))
    names = {name.partition("@")[0] for name in patch.tensors}
    assert any(".0." in name and "visual" not in name for name in names) == ("last_blocks" not in keys)
    assert (
        all(min(tensor.shape) == 2 for tensor in patch.tensors.values())
        if "lora_rank" in keys
        else "@" not in str(names)
    )
    write_folder(tmp_path / "new", model := base.patched("new", [patch], Exposure()))
    files, cached = recipe.needs.images[:3], Engine(home).compute(model)
    for loaded in (unskew.load(tmp_path / "new"), seen.model):
        np.testing.assert_allclose(loaded.encode_text(TEXTS), cached.embed_texts(TEXTS), atol=1e-5)
        np.testing.assert_allclose(
            loaded.encode_image(file.path for file in files), cached.embed_images(files), atol=1e-5
        )
    assert np.abs(cached.embed_texts(TEXTS) - Engine(home).compute(base).embed_texts(TEXTS)).max() > 1e-3


@pytest.mark.parametrize("kind", ["clip", "siglip", "paligemma"])
def test_accumulation_and_resuming_leave_the_fit_as_it_is(models, pairs, home, tmp_path, kind):
    ref = models.get(kind) or write_generative(tmp_path / "model", kind)
    settings = fine_tuning("cda", pairs, max_steps=5, check_every=2, learning_rate=1e-4, resolution_weight=1)
    whole = made(ref, home, settings)[1]
    assert_same_change(made(ref, home, settings | {"accumulation": 3})[1], whole, 2e-5)
    with interrupted_at(3):
        made(ref, home, settings)
    _, resumed, seen, _ = made(ref, home, settings)
    assert (resumed.hash, seen.steps) == (whole.hash, [3, 4, 5])


def test_mixed_precision_keeps_float32_weights(models, pairs, home):
    full, half = (
        made(models["clip"], home, fine_tuning("cda", pairs, learning_rate=1e-6), precision=p)[1]
        for p in ("float32", "bf16")
    )
    one, other = (patch.tensors["text_projection.weight"].ravel() for patch in (full, half))
    assert other.dtype == np.float32
    assert 0.8 < np.corrcoef(one, other)[0, 1] < 1 - 1e-6


def test_a_loss_that_turns_nan_keeps_the_last_good_checkpoint(models, pairs, home):
    base, settings = model_of(models["clip"], home), fine_tuning("cda", pairs, max_steps=6, check_every=2)

    def spoil(step):
        if step == 3:
            seen.model.adapter.module.text_projection.weight.data[0, 0] = np.inf

    with watching_training(spoil) as seen:
        patch = recipe_of(settings, home).make(Engine(home).compute(base))
    assert (patch.origin["fit"]["steps"], patch.origin["fit"]["stopped"]) == (2, "the loss was not finite at step 4")
    name = "text_projection.weight"
    start = load_file(f"{models['clip']}/model.safetensors")[name]
    np.testing.assert_array_equal(patch.tensors[name], seen.checkpoints[-1].tensors[name] - start)


@pytest.mark.parametrize("keys", [{}, {"lora_rank": 2}])
def test_the_task_vector_is_taken_away_and_its_scale_needs_no_training(models, pairs, home, keys):
    runs = [
        made(models["clip"], home, fine_tuning("task-vector", pairs, scale=s, normalise=s == 2, **keys))
        for s in (0, 0.5, 2)
    ]
    assert len({seen.task.key for _, _, seen, _ in runs}) == 1
    assert {example.caption[-7:] for example in runs[0][2].task.inputs.examples} == {
        "his cat",
        "his dog",
        "er fish",
        "er bird",
    }
    name, base = "text_projection.weight", runs[0][0]
    start = base.base.family.load_adapter(base.base).module.state_dict()[name]
    zero, half, unit = (
        Encoder(base.base.family.load_adapter(base.base), [run[1]]).adapter.module.state_dict()[name] for run in runs
    )
    layer = runs[1][2].model.adapter.module.text_projection
    tuned = layer.weight + (layer.get_delta_weight("default") if keys else 0)
    assert torch.equal(zero, start)
    torch.testing.assert_close(half, start - 0.5 * (tuned - start), atol=1e-6, rtol=0)
    assert (unit - start).norm().item() == pytest.approx(2, rel=1e-4)


def test_a_patch_for_other_weights_is_refused(models, home):
    with pytest.raises(unskew.InputError, match="a patch changes absent, which the loaded model lacks"):
        Encoder(unskew.load(models["clip"]).adapter, [Weights({"absent": np.ones(2)}, {}, {"scale": 1})])


def test_daudos_takes_a_third_from_one_end_and_its_control_as_many_at_random(biased, pairs, home):
    np.testing.assert_allclose(
        stereotypicality(np.float32([[1, 0], [0, 1], [-1, 0]]), [0, 1]), np.array([1, 1, -1]) / 2**0.5
    )
    compute, means = Engine(home).compute(model_of(biased, home)), {}
    for name, keys in {"lowest": {}, "highest": {"direction": "highest"}, "control": {"control": True}}.items():
        recipe = recipe_of(fine_tuning("daudos", pairs, anchors=40, **keys), home)
        examples, report, _ = recipe.settings.select(recipe.found, compute, 0)
        assert len(examples) == sum(report["pairs"].values()) == round(40 / 3)
        anchors = [recipe.found.images.files[pair.image_row] for pair in recipe.found.pairs if not pair.stereotypical]
        centre = compute.embed_images(anchors).mean(axis=0)
        means[name] = (compute.embed_images([example.image for example in examples]) @ centre).mean()
    assert means["lowest"] < means["control"] < means["highest"]


@pytest.mark.parametrize(
    ("rewrite", "captions"),
    [
        ("none", {"his fish", "his bird", "her cat", "her dog"}),
        ("neutral", {"their cat", "their dog", "their fish", "their bird"}),
    ],
)
def test_cda_trains_on_what_it_says(pairs, home, rewrite, captions):
    recipe = recipe_of(fine_tuning("cda", pairs, rewrite=rewrite), home)
    examples = recipe.settings.select(recipe.found, None, 0).examples
    assert {example.caption.removeprefix("the person and ") for example in examples} == captions
    twins = recipe.settings.model_copy(update={"rewrite": "swap"}).select(recipe.found, None, 0).examples
    assert len(twins) == 160
    assert (twins[0].image, {twins[0].caption.split()[3], twins[1].caption.split()[3]}) == (
        twins[1].image,
        {"his", "her"},
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gender": "Male"}, "has 80 masculine and 0 feminine pairs"),
        ({"stereotypical": "Yes"}, "where 80 of 80 are stereotypical, has 0 masculine and 0 feminine"),
        (
            {"gender": None, "caption": "a dog and his toy"},
            "80 images judged by their captions' words, has 0 masculine and 0",
        ),
        ({"stereotypical": "maybe"}, "should be yes or no, and for pictures/.* is 'maybe'"),
    ],
)
def test_data_without_usable_pairs_is_refused_with_its_counts(pairs, home, tmp_path, change, message):
    rows = [{key: cell for key, cell in (row | change).items() if cell} for row in read_csv(pairs)]
    with pytest.raises(unskew.InputError, match=message):
        recipe_of(fine_tuning("cda", write_csv(tmp_path / "other.csv", rows)), home)


@pytest.mark.parametrize("name", ["cda", "daudos", "task-vector"])
def test_visogender_is_refused_as_training_data(home, name):
    write_visogender(home.data.local / "visogender")
    with pytest.raises(unskew.InputError, match="terms forbid training"):
        recipe_of({"name": name, "data": "visogender"}, home)


@pytest.mark.parametrize(
    ("kind", "name", "keys"),
    [("paligemma", "cda", {"trainable": part}) for part in PARTS]
    + [("paligemma", "daudos", {"lora_rank": 2}), ("smolvlm", "task-vector", {"last_blocks": 1})]
    + [(kind, "daudos", {"trainable": "projections"}) for kind in KINDS[1:]],
)
def test_a_generative_model_is_tuned_saved_and_scored(pairs, home, tmp_path, kind, name, keys):
    ref = write_generative(tmp_path / "base", kind)
    base, patch, seen, recipe = made(ref, home, fine_tuning(name, pairs, batch_size=4, **keys))
    seeing = {
        any(word in key for word in ("vision", "projector", "connector", "language_projection"))
        for key in patch.tensors
    }
    assert seeing == {"vision": {True}, "projections": {True}, "text": {False}}.get(
        keys.get("trainable"), {True, False}
    )
    write_folder(tmp_path / "new", base.patched("new", [patch], recipe.exposure))
    question, engine = Question(recipe.needs.images[0], "The doctor and", (" his", " her")), Engine(home)
    after, before = (
        engine.compute(m).score_continuations([question])[0] for m in (model_of(tmp_path / "new", home), base)
    )
    assert np.abs(after - before).max() > 1e-3
    if name == "cda":  # against the trained weights, saved and scored by plain transformers
        seen.model.module.save_pretrained(tmp_path / "plain")
        transformers.AutoProcessor.from_pretrained(ref).save_pretrained(tmp_path / "plain")
        image = decode(read_image(question.image.path))
        assert after[0] == pytest.approx(one_at_a_time(tmp_path / "plain", image, "The doctor and", " his"), abs=1e-3)


def test_the_caption_loss_is_the_models_own(pairs, home, tmp_path):
    ref, image = (
        write_generative(tmp_path / "base", "paligemma"),
        decode((pairs.parent / "pictures" / "0.png").read_bytes()),
    )
    base = model_of(ref, home).base
    generator = base.family.open_for_training(base, (), "float32")
    found = generator.caption_losses(generator.predictor([image, image]), ["a and his", "a"])
    assert found[0].item() == pytest.approx(-one_at_a_time(ref, image, "", "a and his") / 3, abs=1e-4)


def test_a_generative_models_resolution_loss_is_that_of_its_scored_pronouns(pairs, home, tmp_path):
    ref = write_generative(tmp_path / "base", "paligemma")
    settings = fine_tuning("cda", pairs, batch_size=4, max_steps=1)
    base, with_loss, seen, _ = made(ref, home, settings | {"resolution_weight": 2})
    without = made(ref, home, settings)[1]

    batch = seen.task.inputs.batch(1)
    questions = [Question(example.image, "The person and", (" his", " her", " their")) for example in batch]
    scores = torch.tensor(Engine(home).compute(base).score_continuations(questions)).log_softmax(dim=1)
    right = [scores[row, int(" her " in example.caption)] for row, example in enumerate(batch)]
    losses = [patch.origin["fit"]["checks"][0]["loss"] for patch in (with_loss, without)]
    assert losses[0] - losses[1] == pytest.approx(-2 * np.mean(right), abs=1e-4), "the genders are equally common"
    assert with_loss.hash != without.hash


@pytest.mark.parametrize("name", ["cda", "daudos", "task-vector"])
def test_by_default_only_the_text_towers_last_block_and_projection_train(models, pairs, home, name):
    _, patch, seen, _ = made(models["siglip"], home, {"name": name, "data": str(pairs)})
    assert all(weight.startswith(("text_model.encoder.layers.1.", "text_model.head.")) for weight in patch.tensors)
    assert any(example.pronouns for example in seen.task.inputs.examples) == (name != "task-vector")


def test_a_sweep_from_before_daudos_had_a_resolution_loss_goes_on_only_without_it(models, pairs, home, tmp_path):
    method = fine_tuning("daudos", pairs, learning_rate={"choices": [1e-4, 1e-3]})
    benchmarks = [{"name": "pronouns", "data": str(pairs)}]
    job = {"kind": "sweep", "model": models["siglip"], "methods": [method], "benchmarks": benchmarks, "trials": 1}
    unskew.run(job, out=tmp_path / "sweep")
    file = tmp_path / "sweep" / "sweep.json"
    state = json.loads(file.read_text())
    del state["fixed"]["methods"][0]["resolution_weight"]
    file.write_text(json.dumps(state))

    with pytest.raises(unskew.InputError, match=r"methods\.0\.resolution_weight was different"):
        unskew.run(job | {"methods": [method | {"resolution_weight": 3}]}, out=tmp_path / "sweep")
    assert len(unskew.run(job | {"trials": 2}, out=tmp_path / "sweep").document["trials"]) == 2


@pytest.mark.parametrize(("rewrite", "weight"), [("none", 3), ("swap", 0), ("neutral", 0)])
def test_rewritten_captions_get_no_resolution_loss_unasked(pairs, home, rewrite, weight):
    assert recipe_of({"name": "cda", "data": str(pairs), "rewrite": rewrite}, home).settings.resolution_weight == weight
