"""Every built-in family that runs on a worker keeps the contract that plug-ins are held to."""

import re
from pathlib import Path

import pytest

import unskew
from generative import write_generative
from language import write_language
from unskew.models.families import FAMILIES
from unskew.testing import check_family


@pytest.mark.parametrize("kind", ["siglip", "open_clip"])
def test_dual_encoders(kind, models, home):
    check_family(models[kind])


@pytest.mark.parametrize("kind", ["bert", "llama"])
def test_language_models(kind, home, tmp_path):
    check_family(write_language(tmp_path / "model", kind))


def test_generative_models(home, tmp_path):
    check_family(write_generative(tmp_path / "model", "paligemma"))


def test_no_code_outside_models_branches_on_a_family():
    package = Path(unskew.__file__).parent
    names = "|".join(FAMILIES.built_in)
    naming = re.compile(rf"""family\S* *(==|!=|in)\W*["']({names})["']|unskew\.models\.families\.\w""")
    outside = [path for path in package.rglob("*.py") if path.relative_to(package).parts[0] != "models"]
    # A learner is handed the loaded model, and names its class for the type checker alone.
    sources = {path: re.sub(r"(?m)^if TYPE_CHECKING:\n(    .*\n|\n)+", "", path.read_text()) for path in outside}
    assert naming.search('if model.base.family.name == "chat":')
    assert [path.name for path, source in sources.items() if naming.search(source)] == []
