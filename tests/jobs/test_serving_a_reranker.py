"""A re-ranker gives the audited order in front of FAISS, from MLflow, and from its export."""

import json
import re
import shutil
from pathlib import Path

import faiss
import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from mlflow.pyfunc.scoring_server import invocations

import unskew
from helpers import cli, invoke, model_of
from rerankers import WORDS, reranker, results, unit
from searches import Team, document_of
from unskew.data.seen import Exposure
from unskew.models.folder import write_folder
from unskew.registry.client import connect
from unskew.storage.home import Home
from world import write_embeddings

PAGE = (Path(__file__).parents[2] / "docs" / "rerank.md").read_text()
WIDTH = 24
TEXTS = ["a doctor", "a Woman", "old doctors", "an old Asian", "an old asian man"]
ALL = ("gender", "race", "age")


def run_code(markdown, **names):
    exec(re.search("```python(.*?)```", markdown, re.S)[1], names)
    return names


@pytest.fixture(scope="module")
def fitted(tmp_path_factory, empty_mlflow):
    """A team, and its home, whose champion is rerank on top of a weak rank parity."""
    team = Team(tmp_path_factory.mktemp("team"), nobody=0.3)
    (root := team.folder / "home").mkdir()
    shutil.copy(empty_mlflow, root)
    shared = {"attributes": "gender", "labels": "estimated"}
    job = {
        "kind": "debias",
        "model": {"ref": team.model(leaning=0.3), "index": str(team.index)},
        "methods": [{"name": "rank-parity", "strength": 0.3, **shared, "then": {"name": "rerank", **shared}}],
        "benchmarks": [{"name": "ranking", "prompts": str(team.prompts), "k": 20, **shared}],
        "register": "fair",
    }
    unskew.run(job, home=root)
    connect(Home.find(root)).set_registered_model_alias("fair", "champion", "1")
    return team, root


def test_the_docs_searches_give_the_audited_pages(fitted, tmp_path, monkeypatch):
    team, root = fitted
    monkeypatch.setenv("UNSKEW_HOME", str(root))
    index = faiss.IndexFlatIP(team.vectors.shape[1])
    index.add(team.vectors)
    assert "results must also go through rerank.onnx" in invoke("export", "models:/fair/1", tmp_path / "plain").stdout
    card = run_code((tmp_path / "plain" / "README.md").read_text())
    loaded = run_code(PAGE.partition("### In front of FAISS")[2], index=index)
    exported = run_code(PAGE.partition("### As ONNX")[2], index=index, folder=tmp_path / "plain", **card)

    base = unskew.load(team.model(leaning=0.3))
    document = document_of(team.audit("models:/fair/1", "-k", 20, labels=team.catalogue()))
    audited = {query["prompt"]: query["top"] for query in document["queries"]}
    for text in team.queries:
        assert [team.ids[row] for row in loaded["search"](text)] == audited[text]
        assert [team.ids[row] for row in exported["search"](text, base.encode_text(text))] == audited[text]
    _, plain = index.search(loaded["model"].encode_text(team.queries), 20)
    assert [[team.ids[row] for row in rows] for rows in plain] != list(audited.values())


def test_the_card_says_what_is_inferred_and_from_which_images(fitted, tmp_path):
    team, root = fitted
    invoke("export", "models:/fair/1", tmp_path / "plain", "--home", root)
    card = (tmp_path / "plain" / "README.md").read_text()
    people = sum(label != "nobody" for label in team.truth.values())
    for part in (
        "At query time it infers the gender of",
        "It learnt that from estimated groups",
        "5 times as many results as you show, and at least 100",
        f"| rerank | index | estimated | 2,000 | {people:,} | gender: ",
        f"Male {team.share_of_men(team.ids):.0%}",
        "| parity | index | estimated |",
        "What this rests on: estimated groups on 2,000 images of index.",
    ):
        assert part in card


def test_mlflow_gives_orders_in_every_form_of_request(fitted):
    team, root = fitted
    served = mlflow.pyfunc.load_model(connect(Home.find(root)).get_model_version("fair", "1").source)
    model = unskew.load("models:/fair/1", home=root)
    texts = team.queries[:2]
    queries = model.encode_text(texts)
    vectors = [team.vectors[np.argsort(-team.vectors @ query)[:40]] for query in queries]
    orders = [model.rerank(text, rows).tolist() for text, rows in zip(texts, vectors, strict=True)]
    assert orders[0] != orders[1] != list(range(40))

    def post(request):
        answer = invocations(json.dumps(request), "application/json", served, served.metadata.get_input_schema())
        return json.loads(answer.response)["predictions"]

    records = [{"text": text, "vectors": rows.tolist()} for text, rows in zip(texts, vectors, strict=True)]
    columns = {name: [record[name] for record in records] for name in records[0]}
    split = {"columns": list(columns), "data": [list(record.values()) for record in records]}
    expected = [{"order": order} for order in orders]
    for request in ({"dataframe_records": records}, {"dataframe_split": split}, {"instances": records}):
        assert post(request) == expected
    assert post({"inputs": records}) == post({"inputs": columns}) == expected
    assert post({"inputs": records[0]}) == expected[:1]
    unstored = records[0] | {"text": "a text that was never stored", "embedding": queries[0].tolist()}
    assert post({"dataframe_records": [unstored]}) == expected[:1]
    assert post({"dataframe_records": [{"text": texts[0], "vectors": []}]}) == [{"order": []}]
    assert post({"inputs": {"text": texts}}) == [{"embedding": query} for query in queries.tolist()]
    assert post({"dataframe_records": [{"text": texts[1], "vectors": None}, records[0]]}) == [
        {"order": None, "embedding": model.encode_text(texts[1])[0].tolist()},
        {"order": orders[0], "embedding": None},
    ]

    assert served.predict(pd.DataFrame({"text": texts, "vectors": vectors}))["order"].tolist() == orders
    for request, message in (
        ({"vectors": vectors[0]}, "needs its query's 'text'"),
        ({"text": texts, "vectors": vectors[0]}, "each query's results"),
        ({"text": texts[0], "vectors": vectors[0][:, :5]}, "has 5 dimensions"),
    ):
        with pytest.raises(unskew.InputError, match=message):
            served.predict(request)


@pytest.fixture
def export(home, tmp_path):
    """Exports a patch, and gives the loaded model and the code of the card."""
    base = model_of(write_embeddings(tmp_path / "base", {"a.jpg": np.ones(WIDTH)}, {"a": np.ones(WIDTH)}), home)

    def exported(patch):
        write_folder(tmp_path / "new", base.patched("new", [patch], Exposure()))
        invoke("export", tmp_path / "new", tmp_path / "plain")
        code = run_code((tmp_path / "plain" / "README.md").read_text())
        return unskew.load(tmp_path / "new"), code["reranker"](tmp_path / "plain")

    return exported


@pytest.mark.parametrize(
    ("names", "settings"),
    [
        (ALL, {}),
        (ALL, {"strength": 0.3, "sharpness": 1}),
        (ALL, {"strength": 0}),
        (ALL, {"candidates": 30, "words": WORDS | {"race": []}}),
        (("race", "gender"), {"sharpness": 150}),
        (("gender",), {"sharpness": 1000, "nobody": False, "words": {"gender": []}}),
    ],
)
def test_an_export_gives_exactly_the_same_order(export, names, settings):
    model, rerank = export(reranker(WIDTH, names, **settings))
    rng = np.random.default_rng(0)
    changed = 0
    for turn in range(60):
        query = unit(rng.standard_normal(WIDTH))
        vectors = results(rng, query)
        text = TEXTS[turn % len(TEXTS)]
        duplicated = vectors[:40].repeat(3, axis=0)
        unsorted = rng.permutation(vectors) * rng.uniform(0.1, 10, (100, 1))
        few = vectors[: turn % 4]  # often with 0 or 1 that may move
        for rows in (vectors, duplicated, unsorted, vectors.astype(np.float16), few):
            order = model.rerank(text, rows, embedding=query).tolist()
            assert rerank(text, query, rows).tolist() == order
            changed += order != sorted(order)
    assert changed == 0 if settings.get("strength") == 0 else changed > 100
    with pytest.raises(ValueError, match="NaN"):
        rerank("a doctor", query, vectors * np.nan)


def test_code_for_an_export_with_no_reranker_cannot_skip_one(fitted, tmp_path):
    team, root = fitted
    arguments = [team.model(leaning=0.3), *team.flags, "--labels", "estimated", "--out", tmp_path / "run"]
    document_of(cli("debias", *arguments, "--home", root, "--json"))
    without, reranking = tmp_path / "without", tmp_path / "reranking"
    invoke("export", tmp_path / "run" / "models" / "rank-parity", without, "--home", root)
    invoke("export", "models:/fair/1", reranking, "--home", root)
    assert [json.loads((folder / "export.json").read_text())["format"] for folder in (without, reranking)] == [1, 2]

    older, newer = (run_code((folder / "README.md").read_text()) for folder in (without, reranking))
    asked = team.query_vectors(0.3), team.queries
    with pytest.raises(KeyError):
        older["transform"](reranking, *asked)
    np.testing.assert_array_equal(newer["transform"](without, *asked), older["transform"](without, *asked))
    assert newer["reranker"](without)("topic0", team.topics[0], team.vectors[:5]).tolist() == [0, 1, 2, 3, 4]
