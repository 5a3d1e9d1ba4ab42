import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import unskew
import unskew.extend
import unskew.testing

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__", "*.egg-info")
    package = shutil.copytree(ROOT / "platform", tmp_path / "platform", ignore=ignored)
    expected = {path.relative_to(package).as_posix() for path in package.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=tmp_path, check=True, capture_output=True
    )
    (wheel,) = (tmp_path / "dist").iterdir()
    assert {name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("unskew/")} == expected


def test_the_public_names():
    assert sorted(unskew.__all__) == ["InputError", "JobError", "Result", "load", "metrics", "run"]
    assert unskew.metrics.__all__ == ["max_skew", "ndkl"]
    assert all(getattr(module, name) for module in (unskew.extend, unskew.testing) for name in module.__all__)
    assert all(getattr(unskew, name) for name in unskew.__all__)
