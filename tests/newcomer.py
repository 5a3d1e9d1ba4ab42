"""The README's commands, and a new user's shell to type them in. A tiny model stands in the hub's cache as SigLIP."""

import os
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.material import tower, write_clip
from helpers import HANG_SECONDS

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()
BLOCKS = re.findall(r"(?s)```sh\n(.*?)```", README)
MAKE, SEARCH, OWN, SERVE = (re.sub(r" +#.*", "", block).splitlines() for block in BLOCKS)


def shell_in(tmp_path, monkeypatch):
    repo, commit = tmp_path / "hub" / "models--google--siglip-base-patch16-224", "a" * 40
    write_clip(repo / "snapshots" / commit, tower(256, 1, 1, image_size=16, patch_size=16), tower(32, 1, 1), 256)
    (repo / "refs").mkdir()
    (repo / "refs" / "main").write_text(commit)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for name, value in {"HOME": tmp_path, "HF_HUB_CACHE": repo.parent, "PATH": path, "NO_PROXY": "127.0.0.1"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(tmp_path)

    def run(command):
        done = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=HANG_SECONDS)
        assert done.returncode == 0, done.stdout + done.stderr
        assert not re.search("Warning|Traceback|it/s", done.stderr)
        return done.stdout

    return run


def make(command):
    """One of the README's `make` commands, in the environment that the tests run in."""
    return f"{command} -C {ROOT} VENV={sys.prefix} --assume-old=install --silent"
