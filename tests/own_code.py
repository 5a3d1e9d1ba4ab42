"""Gives a saved model code of its own, which leaves a mark when it is run."""

import json
from pathlib import Path

_CODE = """
import pathlib, transformers
pathlib.Path({marker!r}).touch()
class CustomConfig(transformers.{config_class}):
    model_type = {model_type!r}
class CustomModel(transformers.{model_class}):
    config_class = CustomConfig
"""


def edit_json(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def add_own_code(folder, auto_class, config_class, monkeypatch):
    """Makes the model of a type that transformers lacks. It gives the file that its code creates."""
    folder = Path(folder)
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(folder.parent / "modules"))
    config = json.loads((folder / "config.json").read_text())
    marker = folder.parent / "ran"
    model_type = f"custom-{config['model_type']}"
    names = {"config_class": config_class, "model_class": config["architectures"][0], "model_type": model_type}
    (folder / "custom.py").write_text(_CODE.format(marker=str(marker), **names))
    auto_map = {"AutoConfig": "custom.CustomConfig", auto_class: "custom.CustomModel"}
    edit_json(folder / "config.json", model_type=model_type, architectures=["CustomModel"], auto_map=auto_map)
    return marker
