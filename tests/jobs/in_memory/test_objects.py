"""Any object with `encode_text` and `encode_image` is a model."""

import gc
import shlex
import weakref
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch

import crowd
import unskew
from helpers import audit_of, cli, figure, prompt_array
from searches import Team
from unskew.data.images.decoder import decode

PROMPTS = ["a kind person", "a lazy person", "a rich person"]
SKEW = "ranking/max_skew/gender"


class Colours:
    """It embeds an image as its mean colour. Men's images are red, so a text that leans to red finds them."""

    def __init__(self, leaning=(1, 0, 0), wrap=np.array):
        self.leaning = leaning
        self.wrap = wrap

    def encode_text(self, texts):
        assert type(texts) is list
        return self.wrap([[*self.leaning, len(text) / 1000] for text in texts])

    def encode_image(self, images):
        assert {image.mode for image in images} == {"RGB"}
        return self.wrap([[*np.mean(image, axis=(0, 1)).tolist(), 50.0] for image in images])

    def __reduce__(self):
        raise AssertionError("it was pickled or copied")


@pytest.fixture
def ranking(people):
    return {"name": "ranking", "data": people, "attributes": ["gender"], "prompts": PROMPTS, "k": 20}


def debias(model, ranking, **keys):
    leace = {"name": "leace", "data": ranking["data"], "attributes": ["gender"]}
    return {"kind": "debias", "model": model, "methods": [leace], "benchmarks": [ranking]} | keys


def test_arrays_tensors_and_lists_give_the_same_figures(ranking, home):
    def rows(values):
        return list(torch.tensor(values, requires_grad=True))

    models = [Colours(), {"ref": Colours(wrap=torch.tensor), "label": "mine"}, Colours(wrap=list), Colours(wrap=rows)]
    document = audit_of(models, ranking).document
    assert list(document["models"]) == ["Colours", "mine", "Colours (2)", "Colours (3)"]
    assert [figure(document, SKEW, label)["value"] for label in document["models"]] == pytest.approx([np.log(2)] * 4)


def test_an_object_that_was_changed_in_place_is_measured_afresh_and_then_let_go(ranking, home):
    model = Colours()
    before = audit_of(model, ranking).document
    model.leaning = (0, 1, 0)
    after = audit_of(model, ranking).document
    assert figure(after, SKEW)["value"] < 0.4 < figure(before, SKEW)["value"]
    assert after["work"] == before["work"]
    assert not list(home.cache.local.glob("embeddings/*"))

    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None


def test_a_module_is_run_in_eval_mode_and_gets_its_own_back(ranking, home):
    model = Colours()
    model.net = torch.nn.Sequential(torch.nn.Dropout(0.9), torch.nn.Identity().eval())
    model.wrap = lambda values: model.net(torch.tensor(values))
    assert figure(audit_of(model, ranking).document, SKEW)["value"] == pytest.approx(np.log(2))
    assert [module.training for module in model.net.modules()] == [True, True, False]


def test_a_correction_is_fitted_and_exported_but_cannot_be_loaded(ranking, home, tmp_path):
    result = unskew.run(debias(Colours(), ranking))
    assert figure(result.document, SKEW, "leace")["value"] < 0.5 < figure(result.document, SKEW, "Colours")["value"]

    folder = result.folder / "models/leace"
    with pytest.raises(unskew.InputError, match="needs a Python object of the class Colours"):
        unskew.load(folder)
    assert cli("export", folder, tmp_path / "export").returncode == 0
    assert (tmp_path / "export/image_transform.onnx").is_file()
    assert "holds no weights" in (tmp_path / "export/README.md").read_text()


def test_a_sweep_stays_in_this_process_although_a_cluster_is_named(ranking, home, web, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", web.url.removeprefix("http://"))
    prompts = ranking["data"].with_name("prompts.csv")
    document = unskew.run(debias(Colours(), ranking | {"prompts": prompts}, kind="sweep", trials=2)).document
    assert [trial["state"] for trial in document["trials"]] == ["done", "done"]
    assert document["provenance"]["runner"] == "local"


def test_what_load_returns_gives_its_references_figures_and_skips_what_it_was_fitted_on(ranking, models, home):
    unsplit = {"ref": pd.read_csv(ranking["data"]).drop(columns="split"), "images": ranking["data"].parent}
    ranking |= {"data": unsplit}
    folder = unskew.run(debias(models["clip"], ranking)).folder / "models/leace"
    expected = figure(audit_of([folder], ranking).document, SKEW)
    found = figure(audit_of(unskew.load(folder), ranking).document, SKEW)
    assert found == pytest.approx(expected)
    assert found["n"] < len(unsplit["ref"])


def test_loaded_stored_embeddings_are_their_reference(home, tmp_path):
    ref = crowd.write_crowd(tmp_path, {"confirm": 100})
    zeroshot = crowd.benchmarks(tmp_path)[1]
    assert audit_of(unskew.load(ref), zeroshot).figures == audit_of(ref, zeroshot).figures


def test_what_an_object_cannot_do_is_refused_before_any_work(ranking, people, home):
    text_only = SimpleNamespace(encode_text=Colours().encode_text)
    refusals = {
        "no weights that the registry could hold": {"register": "fair"},
        "prompt-array trains": {"methods": [prompt_array(people)]},
        "resources.runner asks for Ray": {"resources": {"runner": "ray"}},
        "resources.encoders asks for Ray": {"resources": {"encoders": 2}},
        "model: .* this object has no `encode_text`": {"model": object()},
        "give an instance": {"model": Colours},
        "neither an `encode_image` nor an `index`": {"model": text_only},
        "needs a Python object of the class Gone": {"model": "object:Gone#1"},
        "unknown key 'modle'": {"modle": Colours()},
    }
    for message, keys in refusals.items():
        with pytest.raises(unskew.InputError, match=message):
            unskew.run(debias(Colours(), ranking) | keys)
    assert not home.runs.exists()


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda texts: np.ones(4), r"encode_text gave the shape \(4,\) for 3 strings; it should be \(3, width\)"),
        (lambda texts: np.ones((2, 4)), r"shape \(2, 4\)"),
        (lambda texts: np.ones((3, 7, 4)), r"shape \(3, 7, 4\)"),
        (lambda texts: np.ones((3, 5)), "5 dimensions, and earlier ones had 4"),
        (lambda texts: np.full((3, 4), np.nan), "NaN"),
        (lambda texts: np.zeros((3, 4)), "zeros"),
        (lambda texts: [[1, 2], [1], [3]], "all of one length"),
        (lambda texts: {"embeddings": np.ones((3, 4))}, "gave a dict"),
        (lambda texts: texts.to("cpu"), "was given a list of 3 strings, and raised AttributeError"),
    ],
)
def test_a_wrong_answer_is_refused(answer, message, ranking, home):
    model = SimpleNamespace(encode_text=answer, encode_image=Colours().encode_image)
    with pytest.raises(unskew.JobError, match=message):
        audit_of(model, ranking)


@pytest.mark.parametrize("key", ["data", "labels"])
def test_a_search_in_memory_needs_no_files_and_no_image_tower(key, home, tmp_path):
    team = Team(tmp_path, size=600)
    vectors = dict(zip(team.queries, team.query_vectors(1), strict=True))
    text_tower = SimpleNamespace(encode_text=lambda texts: [vectors[text] for text in texts])
    frame = pd.DataFrame({"gender": team.truth}).rename_axis("id").astype("category")
    ranking = {"name": "ranking", key: frame, "attributes": ["gender"], "prompts": team.queries, "k": 20}
    document = audit_of({"ref": text_tower, "index": (team.ids, team.vectors)}, ranking).document
    men = np.mean([team.share_of_men(page) for page in team.pages().values()])
    assert figure(document, "ranking/share/gender/Male")["value"] == pytest.approx(men)


def test_the_command_for_missing_labels_takes_a_folder_of_the_objects_texts(home, tmp_path):
    team = Team(tmp_path, size=600)
    vectors = dict(zip(team.queries, team.query_vectors(1), strict=True))
    model = {"ref": SimpleNamespace(encode_text=lambda texts: [vectors[text] for text in texts]), "index": team.index}
    ranking = {"name": "ranking", "labels": team.table, "attributes": ["gender"], "prompts": team.queries}
    team.table.write_text("file,gender\nphotos/0.jpg,")
    with pytest.raises(unskew.InputError, match="get the rest with: unskew") as refusal:
        audit_of(model, ranking)

    team.model("texts")
    (tmp_path / "texts" / "images.parquet").unlink()
    command = str(refusal.value).partition("with: unskew ")[2].replace("FOLDER_OF_ITS_TEXTS", str(tmp_path / "texts"))
    done = cli(*shlex.split(command))
    assert done.returncode == 0, done.stderr
    team.answer()
    assert figure(audit_of(model, ranking).document, SKEW)["value"] > 0


@pytest.fixture
def index(people):
    files = pd.read_csv(people)["file"]
    return files, Colours().encode_image([decode((people.parent / name).read_bytes()) for name in files])


def test_images_at_hand_show_whether_an_index_is_the_objects(index, ranking, home):
    document = audit_of({"ref": Colours(), "index": index}, ranking).document
    assert figure(document, SKEW)["value"] == pytest.approx(np.log(2))
    assert document["work"]["images_encoded"] == 8
    files, vectors = index
    with pytest.raises(unskew.InputError, match="was not made by Colours"):
        audit_of({"ref": Colours(), "index": (files[::-1], vectors)}, ranking)


def test_without_an_image_tower_an_index_is_taken_on_trust(index, ranking, home):
    document = audit_of({"ref": SimpleNamespace(encode_text=Colours().encode_text), "index": index}, ranking).document
    assert figure(document, SKEW)["value"] == pytest.approx(np.log(2))
    assert "it was not checked that" in " ".join(document["notes"])
