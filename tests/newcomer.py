"""The manual's commands, and a new user's shell to type them in. A tiny model stands in the hub's cache as SigLIP."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

from benchmarks.material import SIGLIP, tower, write_clip
from helpers import HANG_SECONDS

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
GUIDES = ROOT / "docs" / "guides"


def blocks_of(page, language):
    """The page's blocks of code in one language, without the indentation of a list."""
    return [textwrap.dedent(block) for block in re.findall(rf"(?s)```{language}\n(.*?) *```", page.read_text())]


def commands_of(page):
    """Every line that the page tells its reader to type, without comments."""
    return re.sub(r" +#.*", "", "".join(blocks_of(page, "sh"))).splitlines()


MAKE = [command for command in commands_of(README) if command.startswith("make ")]


def hub_folder(tmp_path, name):
    """Gives the folder in which a cache at `tmp_path/hub` keeps the model of that name."""
    repo = tmp_path / "hub" / f"models--{name.replace('/', '--')}"
    commit = "a" * 40
    (repo / "refs").mkdir(parents=True)
    (repo / "refs" / "main").write_text(commit)
    return repo / "snapshots" / commit


def shell_in(tmp_path, monkeypatch):
    write_clip(hub_folder(tmp_path, SIGLIP), tower(256, 1, 1, image_size=16, patch_size=16), tower(32, 1, 1), 256)
    hub = tmp_path / "hub"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for name, value in {"HOME": tmp_path, "HF_HUB_CACHE": hub, "PATH": path, "NO_PROXY": "127.0.0.1"}.items():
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
