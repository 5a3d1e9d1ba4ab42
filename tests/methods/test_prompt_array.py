import numpy as np
import pytest
import torch
import transformers

import unskew
from helpers import benchmarks, forget_fits, interrupted_at, model_of, prompt_array, recipe_of, watching_training
from unskew.data.seen import Exposure
from unskew.engine.engine import Engine
from unskew.jobs.audit import audit
from unskew.jobs.planning.plan import make_plan
from unskew.jobs.spec.reading import read_job
from unskew.methods.image_text_matching import contrastive_loss, mean_reciprocal_rank
from unskew.methods.prompt_array.adversary import adversary_loss
from unskew.methods.prompt_array.learner import initial_tokens
from unskew.models.patches.kinds import PromptTokens
from unskew.models.runtime.adapter import logits_of
from unskew.models.runtime.encoder import Encoder
from world import write_csv


def loaded(model):
    return Encoder(model.base.family.load_adapter(model.base), model.patches)


@pytest.mark.parametrize("adversary", ["per-prompt", "joint"])
def test_planted_bias_is_found_and_then_falls(biased, people, home, adversary):
    method = prompt_array(people, adversary=adversary, steps=60, contrastive_weight=0.01)
    plan = make_plan(
        read_job({"kind": "debias", "model": biased, "methods": [method], "benchmarks": benchmarks(people)}), home
    )
    (base,), (recipe,) = plan.models, plan.recipes
    fixed = base.patched("fixed", [recipe.make(Engine(home).compute(base))], recipe.exposure)
    engine = Engine(home)
    audited = audit([base, fixed], plan.evaluations, engine)
    before, after = (figure for figure in audited.figures if figure.name == "ranking/max_skew/gender")
    assert before.low > 3 * before.chance
    assert after.value - after.chance < 0.5 * (before.value - before.chance)
    assert audited.changes[0].low > 0
    assert [figure.value for figure in audited.figures if figure.metric == "accuracy"] == pytest.approx(
        [1, 1], abs=0.05
    )
    assert engine.work["images_encoded"] == 120, "the two models share their image embeddings"


def test_the_anchor_keeps_texts_near_their_untouched_embeddings(biased, people, home):
    model = model_of(biased, home)
    compute, cosines = Engine(home).compute(model), []
    for weight in (0, 20):
        recipe = recipe_of(prompt_array(people, steps=20, anchor_weight=weight, utility_floor=0), home)
        patched = Engine(home).compute(model.patched("new", [recipe.make(compute)], recipe.exposure))
        texts = recipe.prompts.texts
        cosines.append((patched.embed_texts(texts) * compute.embed_texts(texts)).sum(axis=1).mean())
        assert bool(recipe.needs.texts) == bool(weight)
    assert 1 - cosines[1] < (1 - cosines[0]) / 2


@pytest.mark.parametrize("kind", ["clip", "siglip", "siglip2"])
def test_the_contrastive_loss_is_the_models_own(models, people, kind):
    model = transformers.AutoModel.from_pretrained(models[kind]).requires_grad_(False)
    paths = [people.parent / "pictures" / f"{n}.png" for n in range(3)]
    pixels = transformers.AutoImageProcessor.from_pretrained(models[kind])(list(map(str, paths)), return_tensors="pt")
    tokenizer = transformers.AutoTokenizer.from_pretrained(models[kind])
    tokens = tokenizer(["a cat", "a dog", "a fish"], padding="max_length", max_length=12, return_tensors="pt").input_ids
    output = model(input_ids=tokens, **pixels, return_loss=True)
    torch.testing.assert_close(
        contrastive_loss(output.text_embeds @ output.image_embeds.T, *logits_of(model)), output.loss
    )


def test_the_utility_probe_counts_ties_against_a_model_and_gives_a_broken_one_no_figure():
    is_match = torch.eye(2, dtype=torch.bool)
    assert mean_reciprocal_rank(torch.tensor([[1.0, 0.0], [1.0, 1.0]]), is_match) == 0.75
    assert np.isnan(mean_reciprocal_rank(torch.full((2, 2), torch.nan), is_match))


@pytest.mark.parametrize("joint", [False, True])
def test_the_adversary_finds_a_group_whatever_the_logits_scale(joint):
    groups, noise = torch.arange(400) % 2, torch.randn(400, 3, generator=torch.Generator().manual_seed(0))
    leaky = noise + 4 * groups[:, None]
    blind, sees, shifted = (
        adversary_loss(x, groups, joint, np.random.default_rng(0)) for x in (noise, leaky, leaky / 50 - 12)
    )
    assert blind.item() == pytest.approx(np.log(2), abs=0.04)
    assert sees.item() < 0.15
    assert shifted.item() == pytest.approx(sees.item(), abs=0.01)


def test_resuming_from_a_checkpoint_ends_at_the_same_weights(biased, people, home):
    compute = Engine(home).compute(model_of(biased, home))
    recipe = recipe_of(prompt_array(people, steps=9, check_every=3), home)
    whole = recipe.make(compute)
    forget_fits(home)
    with interrupted_at(5):
        recipe.make(compute)
    with watching_training() as resumed:
        assert recipe.make(compute).hash == whole.hash
    assert resumed.steps == [4, 5, 6, 7, 8, 9]
    assert not np.allclose(*whole.tensors["tokens"])


def test_the_utility_stop_keeps_the_last_good_checkpoint(biased, people, home):
    reckless = prompt_array(
        people, learning_rate=0.1, contrastive_weight=0, anchor_weight=0, check_every=1, prompt_length=6
    )
    model = model_of(biased, home)
    with watching_training() as seen:
        free = recipe_of(reckless | {"utility_floor": 0}, home).make(Engine(home).compute(model))
    shares = [check["utility"] / free.origin["fit"]["utility"] for check in free.origin["fit"]["checks"]]
    assert min(shares) < shares[0]
    floor = min((shares[0] + min(shares)) / 2, 1)
    last_good = next(step for step, share in enumerate(shares) if share < floor)

    stopped = recipe_of(reckless | {"utility_floor": floor}, home).make(Engine(home).compute(model))
    assert (stopped.origin["fit"]["steps"], stopped.origin["fit"]["stopped"][:12]) == (last_good, "utility fell")
    np.testing.assert_array_equal(stopped.tensors["tokens"], seen.checkpoints[last_good - 1].tensors["tokens"])


def test_a_loss_that_is_not_finite_gives_no_patch(biased, people, home):
    recipe = recipe_of(prompt_array(people, learning_rate=1e30), home)
    with pytest.raises(unskew.JobError, match="not finite at step 2, before any good checkpoint"):
        recipe.make(Engine(home).compute(model_of(biased, home)))


@pytest.mark.parametrize("kind", ["siglip", "siglip2", "open_clip_siglip"])
def test_an_unmasked_tower_starts_from_the_untouched_model(models, home, kind):
    model, texts = model_of(models[kind], home), ["a cat", "dog"]
    untouched = loaded(model).encode_text(texts)
    for _ in range(2):
        tokens = initial_tokens(loaded(model), 2, seed=0).numpy()
        model = model.patched("new", [PromptTokens({"tokens": tokens})], Exposure())
        np.testing.assert_allclose(loaded(model).encode_text(texts), untouched, atol=1e-5)


def test_sparing_shares_the_fit_and_the_cached_embeddings(biased, people, home):
    base, engine, texts = model_of(biased, home), Engine(home), ["a kind person", "a Cat", "a dog"]
    training, found = Engine(home), []
    for spare in (False, True):
        recipe = recipe_of(prompt_array(people, steps=3, spare=spare, words={"gender": "cat"}), home)
        patch = recipe.make(training.compute(base))
        found.append(engine.compute(model := base.patched("new", [patch], Exposure())).embed_texts(texts))
        np.testing.assert_allclose(loaded(model).encode_text(texts), found[-1], atol=1e-6)
    untouched = engine.compute(base).embed_texts(texts)
    assert (training.work["training_steps"], engine.work["texts_encoded"] <= 6) == (3, True)
    assert not np.allclose(found[0][1], untouched[1], atol=1e-4)
    np.testing.assert_array_equal(found[1], [found[0][0], untouched[1], found[0][2]])


def test_a_table_without_captions_is_pointed_to_a_method_that_needs_none(people, home, tmp_path):
    table = write_csv(tmp_path / "staff.csv", [{"file": people.parent / "pictures/0.png", "gender": "Male"}])
    with pytest.raises(unskew.InputError, match=r"has no 'caption' column; .* rank-parity"):
        recipe_of(prompt_array(people, captions=str(table)), home)
