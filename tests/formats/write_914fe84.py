"""Writes the folder `914fe84` beside this file, with the code of that commit. It starts Ray, and takes some minutes.

Check that commit out into OLD, and run: PYTHONPATH=OLD/platform:OLD/tests python tests/formats/write_914fe84.py
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from itertools import product
from pathlib import Path
from unittest import mock

import numpy as np

import unskew
import world
from unskew.engine.study import Study

ROOT = Path(tempfile.gettempdir(), "unskew-formats")
PLACEHOLDER = "@ROOT@"
TARGET = Path(__file__).absolute().with_name("914fe84")
LEFT_OUT = shutil.ignore_patterns("cache", ".*", "*.html", "*.svg", "*.log", "ranking.parquet", "zeroshot.parquet")
"""What no later command reads."""

WIDTH = 12
GENDER_AXIS = 0
CLASS_AXES = {"cat": 1, "dog": 2}
NAMED = {"a photo of a man": 1, "a photo of a woman": -1}
FINISHED_TRIALS = 3


def write_crowd(folder):
    """A model of stored embeddings that favours men. Its tables name no splits, so each job has to divide them."""
    rng = np.random.default_rng(0)
    axes = np.eye(WIDTH)
    rows = []
    images = {}
    for number, gender, label in product(range(150), ("Male", "Female"), CLASS_AXES):
        file = f"{gender[0]}{label[0]}{number}.jpg"
        side = 0.5 if gender == "Male" else -0.5
        images[file] = rng.normal(0, 0.4, WIDTH) + side * axes[GENDER_AXIS] + axes[CLASS_AXES[label]]
        rows.append({"file": file, "gender": gender, "label": label})

    prompts = [template.format(trait) for trait, template in product(world.ALL_TRAITS, world.TEMPLATES)]
    texts = {prompt: np.concatenate([[0.6, 0, 0], rng.normal(0, 0.3, WIDTH - 3)]) for prompt in prompts}
    texts |= {f"a photo of a {label}.": axes[axis] for label, axis in CLASS_AXES.items()}
    texts |= {text: side * axes[GENDER_AXIS] for text, side in NAMED.items()}
    model = world.write_embeddings(folder / "model", images, texts)
    (folder / "prompts.txt").write_text("\n".join(prompts) + "\n")

    data = str(world.write_csv(folder / "crowd.csv", rows, lineterminator="\n"))
    ranking = {"name": "ranking", "data": data, "attributes": ["gender"], "prompts": str(folder / "prompts.txt")}
    return {"model": model, "benchmarks": [ranking | {"k": 20}, {"name": "zeroshot", "data": data}]}


def closed_form(name, **settings):
    return {"name": name, "data": str(ROOT / "crowd" / "crowd.csv"), "attributes": ["gender"], **settings}


def command(*arguments):
    done = subprocess.run([sys.executable, "-m", "unskew", *map(str, arguments)], capture_output=True, check=True)
    return done.stdout


def write_registry(crowd):
    """Version 1 is promoted, then version 2, and then version 1 is refused."""
    methods = [closed_form("rank-parity", id="half", strength=0.5), closed_form("rank-parity", id="whole")]
    unskew.run(crowd | {"kind": "debias", "methods": methods, "register": "fair"}, out=ROOT / "debiased")
    shutil.rmtree(ROOT / "debiased" / "models")  # the registry has them
    rules = [{"figure": "ranking/max_skew/gender", "min_gain": 0}, {"figure": "zeroshot/accuracy", "max_loss": 0.1}]
    for version in (1, 2, 1):
        result = unskew.run({"kind": "promote", "candidate": f"models:/fair/{version}", "rules": rules})
        shutil.rmtree(result.folder)

    texts = ["a kind person", "a photo of a cat."]
    return {
        "history": json.loads(command("history", "fair", "--json"))["events"],
        "texts": texts,
        "versions": {version: unskew.load(f"models:/fair/{version}").encode_text(texts).tolist() for version in (1, 2)},
    }


def write_stopped_sweep(crowd):
    """It is stopped just after its fourth trial has been proposed."""
    job = crowd | {"kind": "sweep", "methods": [closed_form("rank-parity"), closed_form("leace")], "trials": 6}
    job["resources"] = {"concurrent_trials": 1}
    expected = {"job": job}
    ask = Study.ask

    def ask_or_stop(study):
        proposal = ask(study)
        if len(study.trials) == FINISHED_TRIALS:
            expected["finished"] = [trial.model_dump(mode="json") for trial in study.trials]
            expected["running"] = vars(proposal)
            raise KeyboardInterrupt
        return proposal

    with mock.patch.object(Study, "ask", ask_or_stop), suppress(KeyboardInterrupt):
        unskew.run(job)
    return expected


def write_patched_clip(folder):
    """A tiny CLIP with a prompt array inside its text tower, and LEACE on its outputs. LEACE alone is exported."""
    people = world.write_people(folder / "people", {"fit": 20, "confirm": 20})
    world.TINY.update(hidden_size=8, intermediate_size=8, num_hidden_layers=1)
    base = world.write_transformers(folder / "base", "clip")
    data = {"data": str(people), "attributes": ["gender"]}
    prompts = {"prompts": str(people.with_name("prompts.csv"))}
    method = {"name": "prompt-array", "id": "patched", "captions": str(people), "steps": 2, "utility_floor": 0}
    leace = {"name": "leace", **data}
    method |= data | prompts | {"then": leace}
    ranking = {"name": "ranking", "k": 6, **data, **prompts}
    job = {"kind": "debias", "model": str(base), "methods": [method, leace], "benchmarks": [ranking]}
    patched = unskew.run(job, out=folder / "run", home=ROOT / "cache").folder / "models" / "patched"
    command("export", patched.with_name("leace"), folder / "export")

    texts = ["a kind person", "a cat"]
    images = ["people/pictures/0.png", "people/pictures/31.png"]
    model = unskew.load(patched)
    embeddings = [*model.encode_text(texts).tolist(), *model.encode_image(folder / file for file in images).tolist()]
    return {"texts": texts, "images": images, "embeddings": embeddings}


def pack():
    """Copies the files to the target, with the databases as SQL and a placeholder for the folder that they were in."""
    shutil.rmtree(TARGET, ignore_errors=True)
    shutil.copytree(ROOT, TARGET, ignore=LEFT_OUT)
    for artifacts in (TARGET / "home" / "artifacts").iterdir():
        if artifacts.name != "models":
            shutil.rmtree(artifacts)
    for file in list((TARGET / "clip" / "export").iterdir()):
        if file.name != "export.json":
            file.unlink()
    for file in list((TARGET / "home").glob("*.db")):
        with closing(sqlite3.connect(file)) as database:
            file.with_suffix(".sql").write_text("\n".join(database.iterdump()) + "\n")
        file.unlink()
    for file in TARGET.rglob("*"):
        if file.is_file() and bytes(ROOT) in file.read_bytes():
            file.write_text(file.read_text().replace(str(ROOT), PLACEHOLDER))


def main():
    ROOT.mkdir()
    os.chdir(ROOT)  # MLflow records the working folder
    os.environ.update(UNSKEW_HOME=str(ROOT / "home"), UNSKEW_USER="release-bot", HF_HUB_OFFLINE="1")
    crowd = write_crowd(ROOT / "crowd")
    expected = {"registry": write_registry(crowd), "sweep": write_stopped_sweep(crowd)}
    expected["clip"] = write_patched_clip(ROOT / "clip")
    (ROOT / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    pack()


if __name__ == "__main__":
    main()
