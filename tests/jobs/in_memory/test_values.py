"""Tables, lists and arrays in a job's mapping give what the same values give in files."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from PIL import Image

import crowd
import unskew
from helpers import audit_of, listing_of
from unskew.data.text.prompt_files import read_prompt_file
from unskew.jobs.in_memory.copies import store_index
from unskew.jobs.in_memory.mapping import Replacer
from unskew.jobs.in_memory.objects import JobObjects
from unskew.jobs.spec.reading import read_job
from unskew.storage.paths import Place

SIZES = {"fit": 200, "select": 100, "confirm": 200}
PROMPTS = [f"trait{number}" for number in range(12)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crowd")
    crowd.write_crowd(folder, SIZES)
    return folder


def replaced(home, **settings):
    benchmark = {"name": "ranking"} | settings
    return Replacer(home, JobObjects(home)).job({"benchmarks": [benchmark]})["benchmarks"][0]


def read_back(home, data):
    return listing_of(**replaced(home, data=data)["data"], cache=home.cache)


def test_a_frame_and_a_list_give_the_figures_of_their_files(folder, home, tmp_path):
    (tmp_path / "prompts.txt").write_text("\n".join(PROMPTS))
    ranking = {"name": "ranking", "attributes": ["gender"], "k": 20}
    model = f"embeddings:{folder}/model"
    expected = audit_of(model, ranking | {"data": folder / "crowd.csv", "prompts": tmp_path / "prompts.txt"})

    frame = pd.read_csv(folder / "crowd.csv")
    in_memory = ranking | {"data": frame, "prompts": PROMPTS}
    assert audit_of(model, in_memory).figures == expected.figures
    assert in_memory["data"] is frame
    assert in_memory["prompts"] is PROMPTS
    assert frame.equals(pd.read_csv(folder / "crowd.csv"))


def test_a_promotion_finds_the_values_again_and_keeps_their_splits(folder, home, tmp_path, monkeypatch):
    frame = pd.read_csv(folder / "crowd.csv").drop(columns="split")
    fitted = unskew.run(
        {
            "kind": "debias",
            "model": f"embeddings:{folder}/model",
            "methods": [{"name": "rank-parity", "data": frame, "attributes": ["gender"]}],
            "benchmarks": [{"name": "ranking", "data": frame.copy(), "attributes": ["gender"], "prompts": PROMPTS}],
            "register": "fair",
        }
    )
    used = {part["split"]: part["scored"] for part in fitted.document["coverage"]}
    assert 0 < used["confirm"] <= len(frame) - used["fit"]

    monkeypatch.chdir(tmp_path)
    promoted = unskew.run({"kind": "promote", "candidate": "models:/fair/1", "dry_run": True})
    assert promoted.figures["value"] == fitted.figures["value"]


FILES = ["a.png", "b.png", "c.png"]
GENDERS = ["Male", None, "Female"]
FRAME = pd.DataFrame({"file": FILES, "gender": GENDERS})


@pytest.mark.parametrize(
    "data",
    [
        FRAME,
        FRAME.astype("category"),
        FRAME.astype("string"),
        FRAME.set_index("file"),
        FRAME.set_index("file", drop=False),
        FRAME.set_index(["file", "gender"]),
        FRAME.set_index("file").rename_axis("sku"),
        FRAME.set_index("file").rename_axis(None),
        FRAME.set_axis([7, 3, 5]),
        FRAME.rename(columns={"file": "ID"}),
        FRAME.assign(file=list(map(Path, FILES)), gender=["Male", np.nan, "Female"]),
        FRAME.assign(embedding=list(np.ones((3, 4)))),
        pa.table({"file": FILES, "gender": pa.array(GENDERS).dictionary_encode()}),
        pa.Table.from_pandas(FRAME.set_axis([7, 3, 5])),
        {
            "ref": FRAME.set_axis(["Photo", "Sex"], axis=1).set_index("Photo"),
            "columns": {"file": "Photo", "gender": "Sex"},
        },
    ],
)
def test_frames_as_users_hold_them(data, home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    listing = read_back(home, data)
    assert listing.rows["id"].to_pylist() == FILES
    assert listing.rows["path"].to_pylist() == [str(tmp_path / name) for name in FILES]
    filled = {name: cells for name, cells in listing.labels.to_pydict().items() if any(cells)}
    assert filled == {"gender": GENDERS}


def test_cells_of_any_type(home, tmp_path):
    frame = FRAME.assign(
        tone=[1, np.nan, 2],
        mixed=[1, "other", None],
        band=pd.cut([10, 30, 90], [0, 18, 65]),
        caption=[["one", "two"], np.array(["three"]), ["four"]],
    )
    listing = read_back(home, {"ref": frame, "images": tmp_path})
    assert listing.rows["path"][0].as_py() == str(tmp_path / "a.png")
    assert listing.rows["captions"].to_pylist() == [["one", "two"], ["three"], ["four"]]
    assert listing.labels.select(["tone", "mixed", "band"]).to_pydict() == {
        "tone": ["1", None, "2"],
        "mixed": ["1", "other", None],
        "band": ["(0.0, 18.0]", "(18.0, 65.0]", None],
    }


@pytest.mark.parametrize("as_cell", [Image.open, Path.read_bytes])
def test_a_column_may_hold_the_images(as_cell, people, models, home):
    ranking = {"name": "ranking", "attributes": ["gender"], "prompts": ["a kind person"], "k": 20}
    frame = pd.read_csv(people, index_col="file").rename_axis("sku")
    frame["image"] = [as_cell(people.parent / name) for name in frame.index]
    found = audit_of(models["clip"], ranking | {"data": frame}).figures["value"]
    assert found.to_pylist() == pytest.approx(
        audit_of(models["clip"], ranking | {"data": people}).figures["value"].to_pylist()
    )


@pytest.mark.parametrize("form", [list, tuple, set, np.array, pd.Series, pa.array])
def test_each_text_is_a_prompt_exactly_as_given(form, home):
    texts = [
        "prompt",
        "1. x",
        "2. y",
        "# x",
        "- z",
        "a, b",
        '"quoted"',
        "a {} slot",
        " two  spaces",
        "a\nb",
        "café",
        "?",
    ]
    file = replaced(home, prompts=form(texts))["prompts"]
    assert sorted(prompt.text for prompt in read_prompt_file(Place(file))) == sorted(texts)


def test_a_list_is_one_value_in_a_sweep_and_choices_may_hold_lists(folder, home):
    frame = pd.read_csv(folder / "crowd.csv")
    projection = {"name": "projection", "attributes": ["gender"], "data": frame, "prompts": PROMPTS}
    job = {
        "kind": "sweep",
        "model": f"embeddings:{folder}/model",
        "methods": [projection, projection | {"prompts": {"choices": [PROMPTS[:6], PROMPTS[6:]]}, "then": projection}],
        "benchmarks": crowd.benchmarks(folder),
    }
    fixed, searched = read_job(Replacer(home, JobObjects(home)).job(job)).methods
    assert "prompts" not in fixed.ranges
    assert len(searched.ranges["prompts"].choices) == 2
    assert searched.example.steps[1].data == fixed.example.steps[0].data


def test_a_stored_job_is_left_as_it_is(folder, home):
    job = {
        "kind": "sweep",
        "model": f"embeddings:{folder}/model",
        "methods": [crowd.method(folder, "leace")],
        "benchmarks": crowd.benchmarks(folder),
    }
    stored = read_job(job).as_json()
    assert Replacer(home, JobObjects(home)).job(stored) == stored


def test_a_damaged_image_is_named(people, home, tmp_path):
    (tmp_path / "cut.png").write_bytes((people.parent / "pictures/0.png").read_bytes()[:100])
    with Image.open(tmp_path / "cut.png") as image, pytest.raises(unskew.InputError, match=r"cannot read .*cut\.png"):
        read_back(home, pd.DataFrame({"image": pd.Series([image], dtype=object)}))


VECTORS = np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32)


@pytest.mark.parametrize(
    "vectors",
    [
        np.asfortranarray(VECTORS),
        VECTORS.astype(np.float64),
        VECTORS.tolist(),
        torch.tensor(VECTORS, requires_grad=True),
        pd.Series(list(VECTORS)),
    ],
)
def test_the_same_vectors_are_stored_once(vectors, home):
    stored = store_index((FILES, VECTORS), home)
    assert store_index([pd.Index(FILES), vectors], home) == stored
    assert store_index((FILES[::-1], VECTORS), home) != stored != store_index((FILES, VECTORS + 1), home)
    np.testing.assert_array_equal(np.load(Path(stored, "vectors.npy")), VECTORS)


def test_a_large_array_is_not_copied(home):
    vectors = np.ones((100_000, 256), np.float64, order="F")
    tracemalloc.start()
    try:
        store_index((range(len(vectors)), vectors), home)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < vectors.nbytes / 5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"data": FRAME[:0]}, "benchmarks.0.data: the table has no rows"),
        ({"data": FRAME.assign(Gender=GENDERS)}, "two columns named 'gender'"),
        ({"data": FRAME[["gender"]]}, "needs a column named file"),
        ({"prompts": []}, "benchmarks.0.prompts: the list holds no queries"),
        ({"prompts": ["a", " "]}, "item 1 is ' '"),
        ({"prompts": pd.Series(["a", None])}, "item 1 is nan"),
        ({"prompts": FRAME}, "one column of this table"),
        ({"name": "named-groups", "prompts": ["a man"]}, "prompts: should be a path"),
        ({"name": "crows-pairs"}, "must list images"),
    ],
)
def test_bad_values(settings, message, folder, home):
    with pytest.raises(unskew.InputError, match=message):
        audit_of(f"embeddings:{folder}/model", {"name": "ranking", "attributes": ["gender"], "data": FRAME} | settings)


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (VECTORS, "models.0.index: should be a path, or a pair"),
        ((VECTORS, FILES), "the ids come first"),
        ((FILES[:2], VECTORS), "2 ids and 3 vectors"),
        ((set(FILES), VECTORS), "no order"),
        ((["a", None, "c"], VECTORS), "id 1 is None"),
        ((FILES, VECTORS[:, 0]), r"as \(images, width\)"),
        ((FILES, [[1, 2], [1], [3]]), "all of one length"),
    ],
)
def test_bad_pairs(index, message, models, home):
    with pytest.raises(unskew.InputError, match=message):
        audit_of([{"ref": models["clip"], "index": index}], {"name": "ranking", "attributes": ["gender"]})
