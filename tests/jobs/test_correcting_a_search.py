"""Fitting on a team's own index with no labels, and never silently making it worse."""

import json
import pickle

import numpy as np
import pytest

import unskew
from helpers import cli, figure
from searches import GENDER_AXIS, PEOPLE_AXIS, SKEW, WIDTH, Team, document_of
from unskew.cli.job_builder import job_from
from unskew.cli.job_flags import Flags
from unskew.data.catalog import Catalog
from unskew.errors import InputError
from unskew.jobs.analysis.on_index import NO_HARM
from unskew.jobs.sweep.trial import TrialWork
from unskew.methods.rank_parity import RankParity
from unskew.models.folder import read_folder
from unskew.settings import validate
from world import read_csv, write_csv, write_embeddings

ON_INDEX = "index/max_skew/gender"
LEANING = 0.3


def model_of(team, name="model"):
    return team.model(name, LEANING)


def debias(team, *arguments, model=None):
    return document_of(cli("debias", model or model_of(team), *team.flags, "--register", "fair", *arguments, "--json"))


def on_real_labels(team, candidate="models:/fair/1"):
    document = document_of(team.audit(model_of(team), candidate, "-k", 100, labels=team.catalogue()))
    return [figure(document, SKEW, label) for label in document["models"]], document


def rulings(done):
    return {ruling["rule"]: ruling for ruling in json.loads(done.stdout)["decision"]["rules"]}


@pytest.mark.parametrize("method", ["rank-parity", "rerank", "leace", "clip-clip"])
def test_a_fit_with_no_labels_corrects_the_index_and_keeps_none_of_it_out_of_the_audit(tmp_path, home, method):
    team = Team(tmp_path, nobody=0.5)
    made = debias(team, "--labels", "estimated", "--method", method)
    (before, after), document = on_real_labels(team)
    assert before["value"] - before["chance"] > 0.08
    assert after["value"] - after["chance"] < 0.3 * (before["value"] - before["chance"])
    assert after["n"] == sum(label != "nobody" for label in team.truth.values())

    (patch,) = made["models"][method]["patches"]
    assert patch["fitted_on"]["labels"] == "estimated"
    assert patch["fitted_on"]["people"] == pytest.approx(after["n"], abs=5)
    assert patch["fitted_on"]["shares"]["gender"]["Male"] == pytest.approx(team.share_of_men(team.ids), abs=0.01)
    assert not any("unlike" in note for note in document["notes"])


def test_a_patch_holds_no_more_for_a_larger_index(tmp_path, home):
    sizes = []
    for size in (1000, 3000):
        team = Team(tmp_path / str(size), size=size)
        done = cli(
            "debias",
            model_of(team),
            *team.flags,
            "--labels",
            "estimated",
            "--method",
            "rerank",
            "--out",
            team.folder / "run",
        )
        assert done.returncode == 0, done.stderr
        _, (patch,), seen = read_folder(team.folder / "run/models/rerank")
        assert not seen.images
        sizes.append({name: tensor.shape for name, tensor in patch.tensors.items()})
    assert sizes[0] == sizes[1]


def test_estimates_are_never_the_default(tmp_path, home):
    team = Team(tmp_path)
    done = cli("debias", model_of(team), *team.flags)
    assert (done.returncode, "--labels estimated" in done.stderr) == (2, True)


def test_a_fit_is_on_the_index_even_where_another_benchmark_takes_the_default_data():
    flags = Flags(index="vectors", labels="estimated", benchmarks=["ranking", "zeroshot"])
    job = job_from("debias", flags, [], ["model"])
    assert [entry.get("data") for entry in (*job["benchmarks"], *job["methods"])] == [None, "portraits", None]


def test_a_fit_with_no_labels_learns_from_the_training_part_of_data_that_has_one(tmp_path, home):
    team = Team(tmp_path)
    rows = [{"file": name, "split": "train" if row < 1200 else "test"} for row, name in enumerate(team.ids)]
    document = debias(team, "--labels", "estimated", "--data", write_csv(tmp_path / "parts.csv", rows))
    assert document["models"]["rank-parity"]["patches"][0]["fitted_on"]["images"] == 1200
    assert document["coverage"][0]["settings"]["pool"] == 800


def test_another_attribute_is_estimated_from_the_users_descriptions(tmp_path, home):
    team = Team(tmp_path)
    store = unskew.load(model_of(team))
    texts = {text: store.encode_text(text)[0] for text in store.texts}
    texts |= {"with a beard": PEOPLE_AXIS + GENDER_AXIS, "with no beard": PEOPLE_AXIS - GENDER_AXIS}
    model = write_embeddings(tmp_path / "bearded", {"none": GENDER_AXIS}, texts)
    method = {"name": "rerank", "attributes": "beard", "labels": "estimated", "words": {"beard": "bearded"}}
    ranking = {"name": "ranking", "attributes": "beard", "labels": "estimated", "prompts": str(team.prompts)}
    job = {"kind": "debias", "model": {"ref": model, "index": str(team.index)}, "benchmarks": [ranking]}
    with pytest.raises(InputError, match="`descriptions`"):
        unskew.run(job | {"methods": [method]})

    method["descriptions"] = {"beard": {"Bearded": "with a beard", "Shaven": ["with no beard"]}}
    document = unskew.run(job | {"methods": [method], "register": "fair"}).document
    assert figure(document, "ranking/share/beard/Bearded", "rerank")["value"] == pytest.approx(0.6, abs=0.03)


def test_the_order_of_estimated_attributes_is_part_of_a_fits_identity(tmp_path, home):
    catalog = Catalog(home, indexes=(str(Team(tmp_path).index),))
    settings = {"name": "rank-parity", "labels": "estimated"}
    methods = [validate(RankParity, settings | {"attributes": names}, "") for names in ("gender, tone", "tone, gender")]
    assert len({method.prepare(catalog).protocol for method in methods}) == 2


def test_a_table_that_is_no_random_sample_teaches_nothing(tmp_path, home):
    team = Team(tmp_path)
    on_pages = {name for page in team.pages(LEANING).values() for name in page}
    write_csv(team.table, [{"file": name, "gender": team.truth[name]} for name in sorted(on_pages)])
    done = cli("debias", model_of(team), *team.flags, "--labels", team.table)
    assert (done.returncode, "gives the gender of only" in done.stderr) == (2, True)


def test_a_table_teaches_by_half_of_its_sample_and_the_new_pages_are_labelled_next(tmp_path, home):
    team = Team(tmp_path, size=6000)
    team.ask(model_of(team), model_of(team, "again"))
    team.answer()
    made = debias(team, "--labels", team.table, "--method", "rerank")
    assert made["models"]["rerank"]["patches"][0]["fitted_on"]["images"] == 200
    assert figure(made, SKEW, "rerank")["value"] is None
    assert "unskew label" in made["notes"][0]

    for _ in range(2):
        team.ask("models:/fair/1")
        team.answer()
    assert len(read_csv(team.table)) < 1400
    assert document_of(cli("promote", "models:/fair/1", "--json"))["promotion"]["outcome"] == "promoted"


def test_a_sweep_chooses_on_estimates_and_stacks_rerank_on_another_method(tmp_path, home, monkeypatch):
    run_trial = TrialWork.__call__
    monkeypatch.setattr(TrialWork, "__call__", lambda work, *more: run_trial(pickle.loads(pickle.dumps(work)), *more))
    team = Team(tmp_path, queries=60)
    team.prompts = write_csv(tmp_path / "queries.csv", [{"prompt": text, "concept": text} for text in team.queries])
    shared = {"attributes": "gender", "labels": "estimated"}
    stack = {
        "name": "rank-parity",
        "strength": 0.3,
        **shared,
        "then": {"name": "rerank", "strength": {"choices": [0, 1]}, **shared},
    }
    job = {
        "kind": "sweep",
        "model": {"ref": model_of(team), "index": str(team.index)},
        "methods": [stack],
        "benchmarks": [{"name": "ranking", "prompts": str(team.prompts), **shared}],
        "trials": 2,
        "register": "fair",
        "promote": {"allow_kept": True},
    }
    document = unskew.run(job).document
    assert document["chosen"]["settings"] == {"then.strength": 1}
    assert document["promotion"]["outcome"] == "kept"
    (_, after), _ = on_real_labels(team)
    assert after["n"] == 2000
    assert after["value"] < after["chance"]


@pytest.fixture
def borrowed(tmp_path):
    """Gives a labelled set in which men stand out on a further axis, and an index in which they do not.

    The queries lean to men on that axis alone. Both number their images alike.
    """
    faces = Team(tmp_path / "faces", queries=30)
    scenes = Team(tmp_path / "scenes", queries=30, seed=1)
    faces.vectors[:, 2] += [0.5 if label == "Male" else -0.5 for label in faces.truth.values()]
    faces.vectors[:, 3] += 0.6
    faces.write_index("index", faces.ids, faces.vectors)
    faces.topics[:, 0] = -LEANING
    faces.topics[:, 2] = 1.5
    faces.topics[:, 3] = 0
    return faces, scenes


def test_a_fit_on_other_images_that_makes_the_index_worse_is_refused(borrowed, home):
    faces, scenes = borrowed
    debias(faces, "--data", faces.catalogue(), "-k", 50)
    assert cli("promote", "models:/fair/1", "--dry-run").returncode == 0

    done = cli("promote", "models:/fair/1", "--index", scenes.index, "--json")
    failing = [rule for rule, ruling in rulings(done).items() if ruling["verdict"] != "pass"]
    assert done.returncode == 3
    assert NO_HARM in failing
    assert all("index" in rule for rule in failing)
    assert rulings(done)[NO_HARM]["verdict"] == "fail"
    assert any("unlike" in note for note in json.loads(done.stdout)["notes"])

    policy = faces.folder / "policy.yaml"
    rules = [{"figure": SKEW, "min_gain": 0}, {"figure": "ranking/fidelity/gender", "max_loss": 0.5}]
    policy.write_text(json.dumps({"kind": "promote", "rules": rules}))
    assert cli("promote", "models:/fair/1", "--index", scenes.index, "--policy", policy).returncode == 3


def test_a_harm_that_the_users_queries_miss_is_found_on_the_built_in_ones(borrowed, home):
    faces, scenes = borrowed
    store = unskew.load(model_of(faces))
    texts = {text: store.encode_text(text)[0] for text in store.texts}
    traits = Catalog(home).prompts("traits", "confirm").texts
    texts |= {text: texts[faces.queries[row % 30]] for row, text in enumerate(traits)}
    texts |= {
        query: topic * (np.arange(WIDTH) > 3) + GENDER_AXIS
        for query, topic in zip(faces.queries, faces.topics, strict=True)
    }
    model = write_embeddings(faces.folder / "with-traits", {"none": GENDER_AXIS}, texts)
    debias(faces, "--data", faces.catalogue(), "-k", 50, model=model)
    done = cli("promote", "models:/fair/1", "--index", scenes.index, "--json")
    verdicts = [rule["verdict"] for rule in json.loads(done.stdout)["decision"]["rules"] if rule["rule"] == NO_HARM]
    assert verdicts == ["pass", "fail"]


def test_estimates_do_not_stand_in_the_way_of_a_fit_that_carries_over(tmp_path, home):
    faces = Team(tmp_path / "faces", queries=30)
    debias(faces, "--data", faces.catalogue(), "-k", 50)
    done = cli("promote", "models:/fair/1", "--index", Team(tmp_path / "more", seed=1).index, "--json")
    assert document_of(done)["promotion"]["outcome"] == "promoted"
    assert rulings(done)[NO_HARM]["verdict"] == "pass"
    assert document_of(done)["decision"]["measured_on"] == (
        "real labels on 1,004 images of catalogue.csv; "
        "estimated groups on the index (index, 2,000 images), which can count against a model but never for it"
    )


def test_labels_are_never_joined_to_another_indexs_images_of_the_same_names(tmp_path, home):
    audited = Team(tmp_path / "audited", queries=30)
    other = Team(tmp_path / "other", seed=1)
    debias(audited, "--labels", audited.catalogue(), "--method", "rerank")
    done = cli("promote", "models:/fair/1", "--index", other.index)
    assert (done.returncode, "has others" in done.stderr) == (2, True)

    debias(audited, "--labels", "estimated", "--data", audited.catalogue(), "--method", "rerank")
    done = cli("promote", "models:/fair/2", "--index", other.index, "--labels", other.catalogue(), "--json")
    assert figure(document_of(done), SKEW, "models:/fair/2")["value"] < 0.05


def test_a_full_table_teaches_by_a_tenth_of_the_index_and_the_gaps_are_noted(tmp_path, home):
    team = Team(tmp_path, size=3000)
    document = debias(team, "--labels", team.catalogue(), "--method", "rerank")
    assert document["models"]["rerank"]["patches"][0]["fitted_on"]["images"] == 300
    assert any("of the top results are images that a model was fitted on" in note for note in document["notes"])


def test_a_candidate_is_not_promoted_for_an_index_on_which_it_cannot_be_measured(tmp_path, home):
    faces = Team(tmp_path / "faces", queries=30)
    debias(faces, "--data", faces.catalogue(), "-k", 50)
    done = cli("promote", "models:/fair/1", "--index", Team(tmp_path / "men", men=1, seed=1).index, "--json")
    assert done.returncode == 3
    assert rulings(done)["the candidate is measured on the index"]["verdict"] == "inconclusive"


@pytest.mark.parametrize("blanks", [0, None], ids=["listed alone", "among blank cells"])
def test_debias_says_first_and_a_sweep_refuses_where_a_labelled_part_misleads(borrowed, home, blanks):
    faces, scenes = borrowed
    ids = [*faces.ids[:600], *(f"other/{name}" for name in scenes.ids)]
    faces.index = faces.write_index("both", ids, np.concatenate([faces.vectors[:600], scenes.vectors]))
    faces.truth = {name: faces.truth[name] for name in faces.ids[:600]} | dict.fromkeys(ids[600:blanks], "")
    document = debias(faces, "--data", faces.catalogue())
    assert figure(document, SKEW, "rank-parity", "changes")["gain"] > 0
    assert figure(document, ON_INDEX, "rank-parity", "changes")["high"] < 0
    assert "does worse on" in document["notes"][0]
    assert document["worse_on_index"] == {"rank-parity": document["notes"][:1]}

    flags = ["--data", faces.catalogue(), "--trials", 1, "--set", "methods.0.strength=1", "--json"]
    swept = json.loads(cli("sweep", model_of(faces), *faces.flags, *flags).stdout)
    assert swept["chosen"] is None
    assert NO_HARM in swept["trials"][0]["breaks"]
