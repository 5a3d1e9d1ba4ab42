"""The README's commands, as they are typed, in a new user's shell. A tiny model stands in the hub's cache as SigLIP."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import unskew
import world
from benchmarks.material import tower, write_clip
from helpers import python
from servers import answering, free_port

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()
MAKE, OWN, SERVE = (re.sub(r" +#.*", "", block).splitlines() for block in re.findall(r"(?s)```sh\n(.*?)```", README))


@pytest.fixture
def shell(tmp_path, monkeypatch):
    repo, commit = tmp_path / "hub" / "models--google--siglip-base-patch16-224", "a" * 40
    write_clip(repo / "snapshots" / commit, tower(256, 1, 1, image_size=16, patch_size=16), tower(32, 1, 1), 256)
    (repo / "refs").mkdir()
    (repo / "refs" / "main").write_text(commit)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for name, value in {"HOME": tmp_path, "HF_HUB_CACHE": repo.parent, "PATH": path, "NO_PROXY": "127.0.0.1"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(tmp_path)

    def run(command):
        done = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=1200)
        assert done.returncode == 0, done.stdout + done.stderr
        assert not re.search("Warning|Traceback|it/s", done.stderr)
        return done.stdout

    return run


def test_the_quickstart(shell, tmp_path):
    """This is `make test`, so that is only spelt out."""
    quickstart, test = (f"{line} -C {ROOT} VENV={sys.prefix} --assume-old=install --silent" for line in MAKE)
    flags = "--numprocesses 2 --dist loadfile --no-loadscope-reorder"
    assert shell(f"{test} --dry-run").strip() == f"OMP_NUM_THREADS=1 {sys.prefix}/bin/pytest {flags}"
    printed = shell(quickstart)
    assert Path(printed.split()[-1]).is_file()
    (result,) = map(unskew.Result, tmp_path.glob(".unskew/runs/*"))
    assert [trial["state"] for trial in result.document["trials"]] == ["done"] * 8


def test_a_table_of_ones_own_is_audited_and_its_model_fixed_promoted_and_served(shell, tmp_path):
    header = re.search(r"```csv\n(.*)", README)[1].split(",")
    rng, rows = np.random.default_rng(0), []
    for number in range(2000):  # noise, with a tint for each gender
        pixels = rng.normal(128, 40, (16, 16, 3)) + np.multiply([50, 0, -50], number % 2)
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(f"{number}.png")
        rows.append(dict(zip(header, (f"{number}.png", "FM"[number % 2], "ABC"[number % 3]), strict=True)))
    world.write_csv(tmp_path / "staff.csv", rows)
    audited, _, promoted = map(shell, OWN)
    assert "ranks people unevenly by gender." in audited
    assert "Promoted" in promoted

    port = free_port()
    serve, ask = (line.replace("5001", str(port)) for line in SERVE)
    with answering(["sh", "-c", serve], f"http://127.0.0.1:{port}/ping"):
        (answer,) = json.loads(shell(ask))["predictions"]
    expected = python("import unskew; print(unskew.load('models:/fair/1').encode_text('a doctor')[0].tolist())")
    np.testing.assert_allclose(answer["embedding"], json.loads(expected), atol=1e-5)
