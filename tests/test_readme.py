"""The README's commands, as they are typed. Its quickstart is in tests/on_ray."""

import json
import os
import re

import numpy as np
import pytest
from PIL import Image

import unskew
import world
from newcomer import MAKE, OWN, README, ROOT, SEARCH, SERVE, make, shell_in
from servers import answering, free_port


@pytest.fixture
def shell(tmp_path, monkeypatch):
    return shell_in(tmp_path, monkeypatch)


def test_the_test_command_finds_each_file_of_tests_once(shell, monkeypatch):
    """Those of the cluster and of real weights have commands of their own."""
    monkeypatch.setenv("PYTEST_ADDOPTS", "--collect-only -qq -p no:cacheprovider")
    collected = re.findall(r"(?m)^(tests/\S+\.py): \d+$", shell(make(MAKE[1])))
    files = [path.relative_to(ROOT) for path in ROOT.glob("tests/**/test_*.py")]
    assert sorted(collected) == sorted(str(file) for file in files if file.parent.name not in ("cluster", "real"))


def test_a_search_of_ones_own_is_labelled_and_audited(shell, tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "vectors").mkdir()
    rng = np.random.default_rng(0)
    names = [f"{number}.png" for number in range(600)]
    for name in names:
        Image.fromarray(rng.integers(0, 256, (16, 16, 3), np.uint8)).save(tmp_path / "photos" / name)
    model = unskew.load(str(next(tmp_path.glob("hub/*/snapshots/*"))))
    np.save("vectors/images.npy", model.encode_image([f"photos/{name}" for name in names]))
    (tmp_path / "vectors" / "ids.txt").write_text("\n".join(names))
    (tmp_path / "queries.txt").write_text("a doctor\na nurse\na pilot")

    ask, audit = SEARCH
    shell(ask)
    rows = world.read_csv(tmp_path / "labels.csv")
    assert 400 <= len(rows) <= 460
    world.write_csv(tmp_path / "labels.csv", [row | {"gender": rng.choice(["Female", "Male"])} for row in rows])
    assert "ranking/max_skew/gender" in shell(audit)


def test_a_table_of_ones_own_is_audited_and_its_model_fixed_promoted_and_served(shell, tmp_path, monkeypatch):
    header = re.search(r"```csv\n(.*)", README)[1].split(",")
    rng, rows = np.random.default_rng(0), []
    for number in range(3000):  # noise, with a tint for each gender
        pixels = rng.normal(128, 40, (16, 16, 3)) + np.multiply([50, 0, -50], number % 2)
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(f"{number}.png")
        rows.append(dict(zip(header, (f"{number}.png", "FM"[number % 2], "ABC"[number % 3]), strict=True)))
    world.write_csv(tmp_path / "staff.csv", rows)
    audited, _, promoted = map(shell, OWN)
    assert "ranks people unevenly by gender" in audited
    assert "Promoted" in promoted

    port = free_port()
    serve, ask = (line.replace("5001", str(port)) for line in SERVE)
    with answering(["sh", "-c", serve], f"http://127.0.0.1:{port}/ping"):
        (answer,) = json.loads(shell(ask))["predictions"]
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", os.environ["HF_HUB_CACHE"])  # it is read on import
    expected = unskew.load("models:/fair/1").encode_text("a doctor")[0]
    np.testing.assert_allclose(answer["embedding"], expected, atol=1e-5)
