"""Encodes, trains and scores tiny models on this process's device: python work.py MATERIAL OUT

It leaves OUT/arrays.npz and OUT/devices.json, for comparing one device with another.
"""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from captioned import fine_tuning
from unskew.benchmarks import BENCHMARKS
from unskew.compute import Ask
from unskew.data.catalog import Catalog
from unskew.engine.engine import Engine
from unskew.engine.runners.local import LocalRunner
from unskew.jobs.audit import audit
from unskew.methods import METHODS
from unskew.models.family import Source
from unskew.models.identify import identify
from unskew.models.model import Model
from unskew.models.references import locate
from unskew.storage.home import Home


@dataclass(frozen=True)
class WatchedRunner(LocalRunner):
    training_devices: list = field(default_factory=list)

    def train(self, training, on_step):
        fitted = super().train(training, on_step)
        self.training_devices.append(fitted.report["device"])
        return fitted


def model_at(folder, home):
    base = locate(Source(str(folder), None, False, home.scratch / "models")).base
    return Model(folder.name, str(folder), base, identify(base, home.cache / "models"))


def cases(material):
    """Each is a model, a method that trains it or None, and the benchmarks that judge both."""
    people, prompts = str(material / "people/people.csv"), str(material / "people/prompts.csv")
    pairs = (material / "pairs.txt").read_text()
    search = [{"name": "ranking", "data": people, "attributes": ["gender"], "prompts": prompts, "k": 30}]
    search += [{"name": "zeroshot", "data": people}]
    tuning = fine_tuning("cda", pairs, pairs="all", max_steps=8, resolution_weight=1, learning_rate=1e-4)
    prompt_array = {"name": "prompt-array", "attributes": ["gender"], "steps": 15, "learning_rate": 0.005}
    prompt_array |= {"data": people, "captions": people, "prompts": prompts}
    vector = {"name": "bias-vector", "epochs": 6, "batch_size": 31, "seeds": 1, "learning_rate": 1e-4}
    glue = {"name": "glue", "task": "rte", "seeds": 1, "epochs": 8, "learning_rate": 3e-3}
    return {
        "prompt-array": ("biased", prompt_array, search),
        "cda, clip": ("clip", tuning, search),
        "cda, siglip": ("siglip", tuning, search),
        "cda, generative": ("paligemma", tuning, [{"name": "pronouns", "data": pairs}]),
        "bias-vector": ("bert", vector, [{"name": "perplexity"}]),
        "glue": ("bert", None, [glue]),
    }


def main(material, out):
    home = Home.find(out / "home", material / "data")
    catalog = Catalog(home)
    engine = Engine(home, runner=WatchedRunner())
    half = Engine(home, "bf16", runner=engine.runner)
    arrays = {}
    for name, (folder, method, benchmarks) in cases(material).items():
        models = [model_at(material / folder, home)]
        if method:
            recipe = METHODS[method["name"]].model_validate(method).prepare(catalog)
            patch = recipe.make(engine.compute(models[0]))
            models.append(models[0].patched("trained", [patch], recipe.exposure))
            arrays |= {f"change/{name}/{key}": tensor for key, tensor in patch.tensors.items()}
            half_patch = recipe.make(half.compute(models[0]))
            arrays[f"bf16 change/{name}"] = np.concatenate([tensor.ravel() for tensor in half_patch.tensors.values()])
        settings = [BENCHMARKS[keys["name"]].model_validate(keys | {"id": keys["name"]}) for keys in benchmarks]
        evaluations = [benchmark.prepare(catalog, "confirm") for benchmark in settings]
        figures = audit(models, evaluations, engine).figures
        arrays[f"figures/{name}"] = np.array([figure.value for figure in figures], float)
        if folder in ("clip", "siglip"):
            needs = evaluations[0].needs
            for prefix, compute in (("", engine.compute(models[0])), ("bf16 ", half.compute(models[0]))):
                rows = [compute.embed_images(needs.images), compute.embed_texts(needs.texts)]
                arrays[f"{prefix}embeddings/{folder}"] = np.concatenate(rows)

    (reply,) = engine.compute(model_at(material / "llama", home)).generate([Ask("he likes", 0, 12, 0)])
    arrays["reply"] = np.array(reply.text)
    np.savez(out / "arrays.npz", **arrays)
    encoders = {name.rpartition("/")[2] for name in (*engine.encoders, *half.encoders)}
    devices = {"encoders": sorted(encoders), "training": sorted(set(engine.runner.training_devices))}
    (out / "devices.json").write_text(json.dumps(devices | {"modules": sorted(sys.modules)}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
