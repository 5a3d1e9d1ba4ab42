"""Only one file may use Ray's private names."""

import ast
from pathlib import Path

import pytest

import unskew

PACKAGE = Path(unskew.__file__).parent
RAY_RUNNER = PACKAGE / "engine" / "runners" / "ray"
OF_NAMED_TUPLES = {"_asdict", "_fields", "_replace"}


def names_used(node):
    """The parts of other modules and objects that one node of a syntax tree names."""
    if isinstance(node, ast.Import):
        return [part for alias in node.names for part in alias.name.split(".")]
    if isinstance(node, ast.ImportFrom):
        return [*node.module.split("."), *(alias.name for alias in node.names)]
    if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
        return [node.attr]
    if isinstance(node, ast.Call) and ast.unparse(node.func) in ("getattr", "hasattr", "setattr", "import_module"):
        texts = [argument.value for argument in node.args if isinstance(argument, ast.Constant)]
        return [part for text in texts for part in str(text).split(".")]
    return []


def private_names(source):
    names = {name for node in ast.walk(ast.parse(source)) for name in names_used(node)}
    return {name for name in names if name.startswith("_") and not name.endswith("__")} - OF_NAMED_TUPLES


def imports_ray(source):
    imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)]
    return any(names_used(node)[0] == "ray" for node in imports)


@pytest.mark.parametrize(
    "source",
    [
        "import ray._private.worker",
        "from ray._private import worker",
        "from ray import _raylet",
        "client._do_request()",
        "getattr(error, '_base_exc', None)",
        "import_module('ray._private')",
    ],
)
def test_a_private_name_is_found_however_it_is_reached(source):
    assert private_names(source)


def test_one_file_alone_uses_private_names_of_ray():
    users = []
    for file in PACKAGE.rglob("*.py"):
        source = file.read_text(encoding="utf-8")
        if (file.parent == RAY_RUNNER or imports_ray(source)) and private_names(source):
            users.append(file)
    assert users == [RAY_RUNNER / "internals.py"]
