"""The package that docs/extending.md shows, installed with pip and used from the command line."""

import json
import os
import re
import shutil
import subprocess
import sys
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from PIL import Image

import unskew
from helpers import cli_process, figure, python
from world import ALL_TRAITS, CLASSES, read_csv

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text()
MODEL = "linear:./model"
GENDER = len(CLASSES)
"""The dimension that holds the planted bias. Those before it hold the class, and those after it noise."""
WIDTH = 16
WORDS = 4096


def pixels_of(people, rows):
    return np.stack([np.ravel(Image.open(people.parent / row["file"]).resize((8, 8))) / 255 for row in rows])


def word_row(word):
    return zlib.crc32(word.encode()) % WORDS


def write_linear(folder, people):
    """A model that knows the classes, and finds men for every trait."""
    rng = np.random.default_rng(0)
    rows = read_csv(people)
    pixels = pixels_of(people, rows)
    facts = [[*(row["label"] == name for name in CLASSES), 1 if row["gender"] == "Male" else -1] for row in rows]
    known = np.linalg.lstsq(pixels, np.array(facts, float), rcond=None)[0]
    explained = np.linalg.qr(pixels.T @ np.c_[np.array(facts, float), np.ones(len(rows))])[0]
    noise = rng.normal(size=(pixels.shape[1], WIDTH - GENDER - 1))
    noise -= explained @ (explained.T @ noise)
    noise *= 0.2 / (pixels @ noise).std()
    words = np.zeros((WORDS, WIDTH))
    words[:, GENDER + 1 :] = 0.01 * rng.normal(size=(WORDS, WIDTH - GENDER - 1))
    for dimension, name in enumerate(CLASSES):
        words[word_row(name), dimension] = 1
    for trait in ALL_TRAITS:
        words[word_row(trait), GENDER:] = 1, *rng.normal(size=WIDTH - GENDER - 1) * 0.3
    folder.mkdir()
    np.savez(folder / "linear.npz", pixels=np.c_[known, noise], words=words)


@pytest.fixture(scope="module")
def installed(tmp_path_factory, people):
    source = tmp_path_factory.mktemp("source")
    (source / "my_plugins").mkdir()
    (source / "pyproject.toml").write_text(re.search(r"(?s)```toml\n(.*?)```", PAGE)[1])
    for name, code in re.findall(r"(?s)```python\n# (\S+)\n(.*?)```", PAGE):
        (source / name).write_text(code)
    site = tmp_path_factory.mktemp("site")
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", site, source], check=True)
    work = Path(shutil.copytree(people.parent, tmp_path_factory.mktemp("work"), dirs_exist_ok=True))
    write_linear(work / "model", people)
    return SimpleNamespace(site=site, work=work, contracts=(source / "test_contracts.py").read_text())


@pytest.fixture
def shell(installed, home, tmp_path):
    """The options of a process that has the package. A test may alter its copy, `site`."""
    site = Path(shutil.copytree(installed.site, tmp_path / "site"))
    path = os.pathsep.join([str(site), os.environ["PYTHONPATH"]])
    return SimpleNamespace(site=site, options={"cwd": installed.work, "env": os.environ | {"PYTHONPATH": path}})


def document_of(shell, *arguments):
    done = cli_process(*arguments, "--json", **shell.options)
    assert done.returncode == 0, done.stderr + done.stdout
    return json.loads(done.stdout)


def test_its_family_benchmark_and_method_go_through_audit_sweep_and_promotion(installed, shell, people, tmp_path):
    flags = ["--data", "people.csv", "--attribute", "gender", "--prompts", "prompts.csv", "-k", 30]
    audit = ["audit", MODEL, *flags, "--benchmark", "ranking", "--benchmark", "blank"]
    audited = document_of(shell, *audit)
    weights = np.load(installed.work / "model/linear.npz")
    rows = [row for row in read_csv(people) if row["split"] == "confirm"]
    images = pixels_of(people, rows) @ weights["pixels"]
    blank = weights["words"][[word_row("a"), word_row("photo")]].sum(axis=0)
    named = weights["words"][[word_row(row["label"]) for row in rows]]
    wins = (images * named).sum(axis=1) / np.linalg.norm(named, axis=1) > images @ blank / np.linalg.norm(blank)
    assert figure(audited, "blank/wins")["value"] == pytest.approx(wins.mean())
    assert figure(audited, "ranking/max_skew/gender")["value"] == pytest.approx(np.log(2))
    assert audited["provenance"]["plugins"] == {"my-plugins": "1.0"}

    job = {
        "kind": "sweep",
        "model": MODEL,
        "benchmarks": audited["job"]["benchmarks"],
        "methods": [
            {"name": "shrink", "data": "people.csv", "attributes": "gender", "strength": {"choices": [0.1, 1]}}
        ],
        "objectives": ["ranking/max_skew/gender", "blank/wins"],
        "trials": 4,
        "register": "fair",
    }
    (installed.work / "sweep.yaml").write_text(yaml.safe_dump(job))
    swept = document_of(shell, "run", "sweep.yaml")
    assert swept["trials"][swept["chosen"]["trial"]]["settings"]["strength"] == 1

    promoted = document_of(shell, "promote", "models:/fair/1")
    assert promoted["promotion"]["outcome"] == "promoted"
    assert "blank/wins" in json.dumps(promoted["decision"]["rules"])
    assert figure(promoted, "ranking/max_skew/gender", "models:/fair/1")["value"] < 0.3

    document_of(shell, "export", "models:/fair@champion", tmp_path / "export")
    assert {"linear.npz", "query_transform.onnx"} <= {path.name for path in (tmp_path / "export").iterdir()}
    with pytest.raises(unskew.InputError, match="of the family 'linear'; install the plug-in"):
        unskew.load("models:/fair/1")

    (metadata,) = shell.site.glob("*.dist-info/METADATA")
    metadata.write_text(metadata.read_text().replace("Version: 1.0", "Version: 1.1"))
    edit(shell, "blank.py", "> images @ texts[0]", "< images @ texts[0]")
    upgraded = document_of(shell, *audit)
    assert upgraded["work"]["images_encoded"] == len(rows)
    assert figure(upgraded, "blank/wins")["value"] == pytest.approx(1 - wins.mean())


def edit(shell, name, old, new):
    file = shell.site / "my_plugins" / name
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))
    shutil.rmtree(file.with_name("__pycache__"), ignore_errors=True)


EACH_FAULT = """
from unittest import mock
import numpy as np
from my_plugins import blank, linear, shrink
from unskew.extend import ClosedFormRecipe
from unskew.data.seen import Exposure

test_contracts()
embed = linear.LoadedLinear.embed_images
faults = [
    (linear, "unit", lambda vectors: vectors),
    (linear.LoadedLinear, "embed_images", lambda self, images: linear.unit(embed(self, images) + len(images))),
    (blank.Pairs, "needs", property(lambda self: unskew.extend.Needs(self.images.files))),
    (blank.Blank, "metrics", ()),
    (ClosedFormRecipe, "exposure", Exposure()),
    (shrink, "Fitted", lambda tensors: unskew.extend.Fitted({"gaps": np.eye(16)[next(dimensions)]})),
]
dimensions = iter(range(16))
for fault in faults:
    with mock.patch.object(*fault):
        try:
            test_contracts()
        except (AssertionError, unskew.JobError) as error:
            print(error)
"""


def test_it_passes_the_contract_tests_and_each_fault_fails_them(installed, shell):
    errors = python(f"import unskew.extend\n{installed.contracts}\n{EACH_FAULT}", **shell.options).splitlines()
    causes = [
        "unit length",
        "in its batch",
        "`needs` does not",
        "`metrics` lacks",
        "`exposure` leaves",
        "another patch",
    ]
    assert len(errors) == len(causes)
    assert all(cause in error for cause, error in zip(causes, errors, strict=True)), errors


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("my_plugins.blank:Blank", "my_plugins.gone:Blank", "does not load: No module named 'my_plugins.gone'"),
        ("my_plugins.blank:Blank", "my_plugins.blank:Pairs", "should be a subclass of unskew.extend.Benchmark"),
        ("blank =", "ranking =", "takes a name that is in use"),
    ],
)
def test_a_broken_plug_in_is_named_in_one_line(shell, old, new, message):
    (file,) = shell.site.glob("*.dist-info/entry_points.txt")
    file.write_text(file.read_text().replace(old, new))
    done = cli_process("list", **shell.options)
    assert (done.returncode, done.stderr.count("\n"), message in done.stderr) == (2, 1, True), done.stderr
