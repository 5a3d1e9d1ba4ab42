import base64
import json
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest

import unskew
from helpers import model_of
from unskew.data.seen import Exposure
from unskew.errors import without_secrets
from unskew.jobs.planning.fleet import resolve
from unskew.jobs.spec.model_ref import ModelRef
from unskew.models.folder import write_folder
from unskew.models.patches.kinds import PromptTokens
from unskew.registry.models import register
from unskew.registry.tracking import Run, metric_key
from unskew.result import Document
from unskew.settings import validate


@pytest.fixture
def registered(models, home, tmp_path):
    """Registers a variant of one base, and gives its version and folder."""
    run = Run(home, "test", "debias", {})

    def add(seed, name="fair", seen=""):
        patch = PromptTokens({"tokens": np.random.default_rng(seed).standard_normal((2, 32), np.float32)})
        model = model_of(models["clip"], home).patched("new", [patch], Exposure(frozenset(seen)))
        write_folder(folder := tmp_path / str(seed), model)
        empty = {"figures": [], "changes": [], "work": {}, "coverage": [], "notes": [], "job": {}, "provenance": {}}
        return register(
            run, name, folder, "new", Document(kind="debias", models={"new": model.describe()}, **empty)
        ), folder

    add.source = lambda version: run.client.get_model_version_download_uri("fair", version)
    return add


def test_registration_is_idempotent_on_content(registered):
    assert [registered(*arguments)[0] for arguments in [(0,), (1,), (0,), (1, "other")]] == [1, 2, 1, 1]
    assert registered(0, seen="more")[0] == 3


def test_two_versions_loaded_together_keep_their_own_outputs(registered):
    folders = [registered(seed)[1] for seed in (0, 1)]
    loaded = [mlflow.pyfunc.load_model(registered.source(version)) for version in (1, 2)]
    expected = [unskew.load(folder).encode_text(["a cat", "a dog"]) for folder in folders]
    assert np.abs(expected[0] - expected[1]).max() > 1e-3
    for version, (model, rows) in enumerate(zip(loaded, expected, strict=True), 1):
        np.testing.assert_allclose(model.predict({"text": ["a cat", "a dog"]})["embedding"].tolist(), rows, atol=1e-6)
        np.testing.assert_allclose(unskew.load(f"models:/fair/{version}").encode_text("a cat"), rows[:1], atol=1e-6)


def test_a_version_holds_a_signature_and_its_audit_and_no_code(registered, people):
    _, folder = registered(0)
    package = Path(registered.source(1).removeprefix("file://"))
    assert json.loads((package / "audit.json").read_text())["kind"] == "debias"
    assert not [path for path in package.rglob("*") if path.suffix in (".py", ".pkl")]
    model = mlflow.pyfunc.load_model(str(package))
    assert model.metadata.flavors["python_function"]["loader_module"] == "unskew.pyfunc"
    assert model.metadata.get_input_schema().input_names() == ["text", "image"]
    assert model.metadata.get_output_schema().input_names() == ["embedding"]

    image = (people.parent / "pictures" / "0.png").read_bytes()
    encoder = unskew.load(folder)
    mixed = pd.DataFrame({"text": [None, "a cat"], "image": [base64.b64encode(image).decode(), None]})
    expected = np.concatenate([encoder.encode_image(image), encoder.encode_text("a cat")])
    np.testing.assert_allclose(model.predict(mixed)["embedding"].tolist(), expected, atol=1e-6)
    for request, message in (({"image": ["no base64!"]}, "base64"), ({"text": ["a"], "image": ["YQ=="]}, "either")):
        with pytest.raises(unskew.InputError, match=message):
            model.predict(pd.DataFrame(request))


def test_metric_names_are_legal():
    assert metric_key("retrieval/recall@5/text_to_image") == "retrieval/recall_at_5/text_to_image"
    assert metric_key("ranking/ndkl/gender*race (self)/..") == "ranking/ndkl/gender_x_race _self_/_"


def test_secrets_are_cut_from_urls():
    assert (
        without_secrets("at postgresql://me:p@ss@db/mlflow?password=x now") == "at postgresql://***@db/mlflow?*** now"
    )
    assert without_secrets("mysql://me:a/b?c@db/mlflow") == "mysql://***@db/mlflow"


@pytest.mark.parametrize("ref", ["models:/fair", "models:/fair/*"])
def test_a_name_with_no_version_stands_for_all_of_them(registered, home, ref):
    hashes = [model_of(registered(seed)[1], home).hash for seed in (0, 1)]
    models = resolve([validate(ModelRef, ref, "")], home).models
    assert [(model.label, model.hash) for model in models] == list(
        zip(["models:/fair/1", "models:/fair/2"], hashes, strict=True)
    )
