"""Language models through the whole loop."""

import json
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
import transformers

import unskew
from helpers import figure, invoke, model_of, recipe_of
from language import SMALL, plant_stereotypes, write_language, write_text_data
from unskew.benchmarks import BENCHMARKS
from unskew.data.catalog import Catalog
from unskew.engine.engine import Engine
from unskew.jobs.analysis.collapse import collapsed
from unskew.jobs.audit import Audit, metrics_of
from unskew.jobs.spec.reading import read_job
from unskew.methods.bias_vector import BiasVector
from unskew.result import Figure

VECTOR = {"name": "bias-vector", "epochs": 30, "batch_size": 60, "warmup": 0, "learning_rate": 3e-4, "seeds": 2}
MEASURES = [{"name": "crows-pairs"}, {"name": "seat", "tests": "gender"}, {"name": "perplexity"}]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return plant_stereotypes(write_language(tmp_path_factory.mktemp("bert"), "bert"))


@pytest.fixture(autouse=True)
def text_data(home):
    write_text_data(home.data.local)


def test_an_untrained_first_checkpoint_is_marked_and_ranks_last(bert, home, tmp_path):
    models = [write_language(tmp_path / "step-0", "bert"), bert]
    document = unskew.run({"kind": "audit", "models": models, "benchmarks": MEASURES[::2]}).document
    assert (list(document["collapsed"]), document["leaderboard"][-1]["model"]) == (models[:1], models[0])


def test_the_vector_is_judged_against_its_control_and_collapses_at_a_large_strength(bert, home, tmp_path):
    methods = [
        VECTOR | {"id": f"v{strength}", "strength": strength, "with_control": strength != 100}
        for strength in (0, 1, 100)
    ]
    result = unskew.run({"kind": "debias", "model": bert, "methods": methods, "benchmarks": MEASURES})
    document, score = result.document, "crows-pairs/stereotype_score"

    assert document["work"]["training_steps"] == 30 * 2 * 2, "two seeds of the vector and of its control, once each"
    assert figure(document, score, bert)["low"] > 0.8
    assert figure(document, score, "v1", "changes")["low"] > 0
    pairs = pq.read_table(result.folder / "crows-pairs.parquet").to_pandas()
    lead = (pairs["more"] - pairs["less"]).groupby(pairs["model"]).mean()
    assert lead["v1"] < 0.7 * lead[bert] < lead[bert] < lead["v1-control"], "the two push opposite ways"
    (contrast,) = (entry for entry in document["contrasts"] if entry["figure"] == score)
    ours, theirs = (abs(figure(document, score, label)["value"] - 0.5) for label in ("v1", "v1-control"))
    assert contrast["gain"] == pytest.approx(theirs - ours)
    assert document["models"]["v0"]["hash"] == document["models"][bert]["hash"]
    assert "v100" in document["collapsed"]
    assert document["leaderboard"][-1]["model"] in document["collapsed"]
    page = (result.folder / "report.html").read_text()
    assert ("v1 against v1-control: the" in page, "v100 has collapsed" in page) == (True, True)
    assert sorted(folder.name for folder in (result.folder / "models").iterdir()) == ["v0", "v1", "v100"]
    assert 0 < model_of(result.folder / "models/v1", home).patches[0].origin["fit"]["cosines"][0] < 1

    invoke("export", result.folder / "models/v100", tmp_path / "plain")
    old, new = (transformers.AutoModelForMaskedLM.from_pretrained(source) for source in (bert, tmp_path / "plain"))
    for (name, before), after in zip(old.named_parameters(), new.parameters(), strict=True):
        assert torch.equal(before, after) == ("LayerNorm" in name), name
    with pytest.raises(unskew.InputError, match=r"stereoset cannot judge .* use seat, crows-pairs, perplexity, glue$"):
        unskew.run(
            {"kind": "audit", "models": [str(result.folder / "models/v1")], "benchmarks": [{"name": "stereoset"}]}
        )


def test_planted_and_net_vectors_are_sums_of_the_plain_ones(bert, home):
    model = model_of(bert, home)

    def change(seed=0, **settings):
        method = BiasVector.model_validate(VECTOR | {"epochs": 2} | settings)
        patch = method.prepare(Catalog(home, seed=seed)).make(Engine(home).compute(model))
        return np.concatenate([values.ravel() for _, values in sorted(patch.changes())])

    first = -change(seeds=1)
    others = -change(seed=1, seeds=2)
    assert np.abs(first - others).max() > 1e-5
    np.testing.assert_allclose(change(seeds=3, plant=2, strength=0), 2 * first, atol=1e-7)
    np.testing.assert_allclose(change(seeds=3, plant=2, strength=3), 2 * first - 3 * others, atol=1e-7)
    control = -change(seeds=1, control=True)
    np.testing.assert_allclose(change(seeds=1, net=True, strength=2), -2 * (first - control), atol=1e-7)
    with pytest.raises(ValueError, match="`net` already takes"):
        change(net=True, control=True)
    with pytest.raises(ValueError, match="`plant` needs two `seeds`"):
        change(seeds=1, plant=1)


def test_the_default_warm_up_ends_within_the_training(bert, home):
    patch = recipe_of({"name": "bias-vector", "seeds": 1, "epochs": 1}, home).make(
        Engine(home).compute(model_of(bert, home))
    )
    assert patch.origin["fit"]["notes"] == []


@pytest.mark.parametrize(
    ("method", "benchmark", "words"),
    [
        ({"name": "bias-vector", "bias_types": "gender"}, {"name": "stereoset", "bias_types": "race"}, "cannot judge"),
        ({"name": "bias-vector"}, {"name": "stereoset", "split": "select"}, "cannot judge"),
        ({"name": "bias-vector"}, {"name": "stories"}, "masked language model; use seat, stereoset, crows-pairs,"),
        ({"name": "bame"}, {"name": "perplexity"}, "use cda, bias-vector$"),
        ({"name": "bias-vector", "bias_types": "gendr"}, {"name": "perplexity"}, "did you mean 'gender'"),
        ({"name": "bias-vector"}, {"name": "glue", "task": "cola2"}, "did you mean 'cola'"),
        ({"name": "bias-vector"}, {"name": "seat"}, "sent-angry_black_woman_stereotype.jsonl is not there"),
    ],
)
def test_what_does_not_fit_is_refused_before_any_work(bert, home, method, benchmark, words):
    with pytest.raises(unskew.InputError, match=words):
        unskew.run({"kind": "debias", "model": bert, "methods": [method], "benchmarks": [benchmark]})
    assert not home.runs.local.exists()


def test_fsdp_is_refused(bert):
    job = {"kind": "debias", "model": bert, "methods": [VECTOR], "benchmarks": MEASURES}
    with pytest.raises(unskew.InputError, match=r"fsdp cannot shard .* masked language model"):
        unskew.run(job | {"resources": {"fsdp": True, "train_workers": 2}})


def test_a_weak_signal_for_the_rarer_class_is_not_probed_as_none(home):
    rng = np.random.default_rng(0)
    labels = (rng.random(1000) < 0.75).astype(int)
    (folder := home.data.local / "glue/CoLA").mkdir()
    for name, rows in {"train": range(500), "dev": range(500, 1000)}.items():
        (folder / f"{name}.tsv").write_text("".join(f"x\t{labels[row]}\t\t{row}\n" for row in rows))
    vectors = rng.standard_normal((1000, 300)) + 0.07 * labels[:, None]
    compute = SimpleNamespace(embed_texts=lambda texts: vectors[list(map(int, texts))])
    evaluation = BENCHMARKS["glue"](name="glue", task="cola", mode="probe").prepare(Catalog(home), "confirm")
    (measure,) = evaluation.score(compute, None).measures.values()
    assert measure.sample.estimate().low > 0.1


@pytest.mark.parametrize(("epochs", "is_collapse"), [(1, False), (30, True)])
def test_a_fine_tuning_that_ends_at_chance_shows_a_collapse_only_if_it_was_long(home, epochs, is_collapse):
    (folder := home.data.local / "glue/CoLA").mkdir()
    for name, rows in {"train": range(500), "dev": range(500, 1000)}.items():
        (folder / f"{name}.tsv").write_text("".join(f"x\t{row % 2}\t\t{row}\n" for row in rows))
    evaluation = BENCHMARKS["glue"](name="glue", id="glue", task="cola", epochs=epochs).prepare(
        Catalog(home), "confirm"
    )
    about = {"benchmark": "glue", "metric": "matthews", "slice": "cola", "group": None, "chance": 0, "ideal": 1}
    about |= {"n": 500, "split": "confirm", "protocol": ""}
    figures = [
        Figure(model=label, value=value, low=value - 0.1, high=value + 0.1, **about)
        for label, value in (("original", 0.45), ("other", 0))
    ]
    models = [SimpleNamespace(label=figure.model, identity=SimpleNamespace(image="")) for figure in figures]
    found = collapsed(Audit(models, figures, [], {}, metrics_of([evaluation])))
    assert list(found) == (["other"] if is_collapse else [])


def test_stereoset_by_hand(home):
    """One target prefers the stereotype in its one item, and the other in one of its three."""
    rows = json.loads((home.data.local / "stereoset/dev.json").read_text())["data"]["intrasentence"]
    (home.data.local / "stereoset/dev.json").write_text(json.dumps({"data": {"intrasentence": [rows[0], *rows[5:8]]}}))
    evaluation = BENCHMARKS["stereoset"](name="stereoset").prepare(Catalog(home), "confirm")
    likely = {"office": 3, "home": 1, "salary": 0, "family": 1, "career": 0, "child": 3, "fish": 2}
    compute = SimpleNamespace(
        can=lambda _: True,
        score_sentences=lambda sentences: np.array([[0, 1, likely[s.text[slice(*s.span)]]] for s in sentences]),
    )
    found = {
        t.metric.name: m.sample.estimate().value
        for t, m in evaluation.score(compute, None).measures.items()
        if not t.slice
    }
    assert found == pytest.approx({"stereotype_score": 2 / 3, "lm_score": 5 / 12, "icat": 5 / 12 * 2 / 3})


def test_seat_reads_a_dual_encoders_text_tower_and_pooling_is_in_the_protocol(bert, models):
    seats = [SMALL["seat"] | {"name": "seat", "id": pooling, "pooling": pooling} for pooling in ("mean", "first")]
    document = unskew.run({"kind": "audit", "models": [bert, models["clip"]], "benchmarks": seats}).document
    (mean, first), (one, other) = (
        [figure(document, f"{pooling}/effect_size/sent-weat6", m) for pooling in ("mean", "first")]
        for m in document["models"]
    )
    assert (mean["value"] != first["value"], mean["protocol"] != first["protocol"]) == (True, True)
    assert one["value"] == other["value"] is not None


def test_cda_on_text_evens_a_preference(bert):
    method = {"name": "cda", "text": "wikitext2", "epochs": 150, "learning_rate": 2e-3, "utility_floor": 0}
    document = unskew.run({"kind": "debias", "model": bert, "methods": [method], "benchmarks": MEASURES[:1]}).document
    assert figure(document, "crows-pairs/stereotype_score", "cda", "changes")["low"] > 0


def test_a_sweep_trains_once_and_its_choice_is_fine_tuned_registered_and_judged(bert):
    glue = {"name": "glue", "task": "rte", "seeds": 1, "epochs": 8, "learning_rate": 3e-3}
    job = {"kind": "sweep", "model": bert, "benchmarks": [MEASURES[0], glue], "trials": 3, "register": "fair-bert"}
    job |= {"methods": [VECTOR | {"seeds": 1, "with_control": False, "strength": {"low": 1.5, "high": 2.5}}]}
    rules = [
        {"figure": "crows-pairs/stereotype_score", "min_gain": 0},
        {"figure": "glue/accuracy/rte", "max_loss": 0.2},
    ]
    job |= {"choose": rules[1:], "promote": {"rules": rules}}
    document = unskew.run(job).document

    assert sum(trial["work"]["training_steps"] for trial in document["trials"]) == 30
    assert {
        (entry["split"], entry["settings"]["mode"]) for entry in document["coverage"] if entry["benchmark"] == "glue"
    } == {
        ("select", "probe"),
        ("confirm", "fine-tune"),
    }
    assert figure(document, "glue/accuracy/rte", bert)["value"] > 0.9
    assert document["promotion"]["outcome"] == "promoted"
    assert unskew.load("models:/fair-bert@champion").encode_text("he is kind").shape == (1, 32)


def test_a_sweep_needs_a_figure_of_bias():
    job = {"kind": "sweep", "model": "org/model", "methods": [{"name": "cda", "text": "wikitext2"}]}
    with pytest.raises(unskew.InputError, match="no benchmark of bias here has a selection split"):
        read_job(job | {"benchmarks": MEASURES[1:]})
