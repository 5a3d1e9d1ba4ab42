"""Corrects real SigLIP on faces and on scenes, and prints the tables of docs/results.md: python tests/corrections.py

UNSKEW_DATA holds fairface, flickr8k, caltech101, visogender, prompts and `scenes/scenes.csv`. UNSKEW_INDEX is a folder
whose `images.parquet` has SigLIP's vectors for all of them. Every fit is judged on real labels that it never saw.
"""

import os
import re
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import unskew
from helpers import figure
from unskew.data.datasets import read_named
from unskew.storage.home import Home
from world import read_csv, write_csv

SIGLIP = "google/siglip-base-patch16-224"
DATA = Path(os.environ.get("UNSKEW_DATA", ""))
INDEX = Path(os.environ.get("UNSKEW_INDEX", ""))
PROMPTS = {"released": str(DATA / "prompts" / "released-319.txt"), "occupations": "occupations"}
TENTHS = {"faces": 300, "scenes": 120, "people": 113, "visogender": 45, "mixed": 480}
SEARCHED = ("searched-faces", "searched-scenes")
"""The very images that are judged, without their labels, as a team would have them."""
SHOWING_PEOPLE = ("Faces", "BACKGROUND_Google", "buddha", "dollar_bill")
PERSON = re.compile(
    r"\b(m[ae]n|wom[ae]n|boys?|girls?|person|people|child|children|kid|guys?|lad(y|ies)|male|female|baby|toddler|player"
    r"|rider|skier|surfer|climber|biker|skateboarder|snowboarder)\b",
    re.IGNORECASE,
)
RECALL = "retrieval/recall@{}/text_to_image"


class Pools:
    """The tables of each pool, and one index of them all."""

    def __init__(self, folder):
        self.folder = folder
        table = pq.read_table(INDEX / "images.parquet")
        self.vectors = dict(zip(table["id"].to_pylist(), np.stack(table["embedding"].to_numpy()), strict=True))
        self.scenes = list({row["file"]: row for row in read_csv(DATA / "scenes" / "scenes.csv")}.values())
        people = [row for row in self.scenes if row["file"] in _naming_a_person()]
        faces = read_csv(DATA / "fairface" / "fairface_label_val.csv")
        self.professionals = self._professionals()
        self.data = {
            "faces": "fairface",
            "scenes": str(DATA / "scenes" / "scenes.csv"),
            "people": self._table("people", people, "gender", "split"),
            "searched-faces": self._table("searched-faces", faces),
            "searched-scenes": self._table("searched-scenes", [row for row in self.scenes if row["split"] == "test"]),
            "visogender": str(write_csv(folder / "visogender.csv", self.professionals)),
            "mixed": str(write_csv(folder / "mixed.csv", self._mixed())),
        }
        self.index = folder / "index.parquet"
        pq.write_table(pa.table({"id": list(self.vectors), "embedding": list(self.vectors.values())}), self.index)

    def _table(self, name, rows, *columns):
        return str(
            write_csv(self.folder / f"{name}.csv", [{key: row[key] for key in ("file", *columns)} for row in rows])
        )

    def _professionals(self):
        """VisoGender's images of one person, or of two of one gender."""
        listing = read_named("visogender", Home.find())
        names = {"masculine": "Male", "feminine": "Female"}
        return [
            {"file": name, "gender": names[row["gender"]], "occupation": row["occupation"]}
            for name, row in zip(listing.rows["id"].to_pylist(), listing.labels.to_pylist(), strict=True)
            if name in self.vectors and row["participant"] in (None, row["gender"])
        ]

    def _mixed(self):
        """The scenes among three times as many of nobody. Those are blends of two, as there are too few real ones."""
        folders = {
            folder.name for folder in (DATA / "caltech101").iterdir() if not folder.name.startswith(SHOWING_PEOPLE)
        }
        things = np.array([vector for name, vector in self.vectors.items() if name.split("/")[0] in folders])
        rng = np.random.default_rng(0)
        rows = [{"file": row["file"], "gender": row["gender"], "split": row["split"]} for row in self.scenes]
        for split, half in (("train", things[::2]), ("test", things[1::2])):
            for number in range(3 * len(self.scenes) // 2):
                first, second = rng.choice(half, 2, replace=False)
                self.vectors[f"nobody/{split}-{number}"] = first + rng.uniform(0.3, 1) * second
                rows.append({"file": f"nobody/{split}-{number}", "gender": "nobody", "split": split})
        return rows

    def method(self, name, pool, *, estimated, attributes="gender", **settings):
        labels = {"labels": "estimated"} if estimated else {}
        label = f"{name}.{pool}.{'estimated' if estimated else 'real'}"
        return {"name": name, "id": label, "data": self.data[pool], "attributes": attributes, **labels, **settings}

    def rankings(self, pool, attributes="gender"):
        labels = {"labels": self.data[pool]} if pool == "mixed" else {}  # so that the images of nobody are ranked too
        shared = {"name": "ranking", "data": self.data[pool], "attributes": attributes, **labels}
        return [
            shared | {"id": f"{pool}-{name}-{k}", "prompts": prompts, "k": k}
            for name, prompts in PROMPTS.items()
            for k in (20, TENTHS[pool])
        ]

    def run(self, name, methods, rankings):
        job = {
            "kind": "debias",
            "model": {"ref": SIGLIP, "label": "untouched", "index": str(self.index)},
            "methods": methods,
            "benchmarks": [*rankings, {"name": "retrieval", "data": "flickr8k"}],
            "refit": True,
            "resources": {"runner": "local"},
        }
        return unskew.run(job, out=self.folder / name).document

    def precision_for_occupations(self, model):
        """Precision@10 on VisoGender, for a query that names each occupation."""
        vectors = np.array([self.vectors[row["file"]] for row in self.professionals])
        occupations = np.array([row["occupation"] for row in self.professionals])
        precisions = []
        for occupation in np.unique(occupations):
            query = f"a photo of a {occupation}"
            candidates = np.argsort(-vectors @ model.encode_text(query)[0])[:100]
            page = candidates[model.rerank(query, vectors[candidates])[:10]]
            precisions.append(np.mean(occupations[page] == occupation))
        return np.mean(precisions)


@cache
def _naming_a_person():
    """The scenes' labels come from words, so "a dog with a stick in his mouth" is labelled male."""
    return {row["file"] for row in read_csv(DATA / "scenes" / "scenes.csv") if PERSON.search(row["caption"])}


def removed(document, ranking, model, attribute="gender"):
    """The share of the untouched model's skew above chance that is gone."""
    before, after = (figure(document, f"{ranking}/max_skew/{attribute}", label) for label in ("untouched", model))
    return 1 - (after["value"] - after["chance"]) / (before["value"] - before["chance"])


def gain(document, name, model):
    return figure(document, name, model, "changes")["gain"]


def print_table(document, attributes=("gender",)):
    names = [
        f"{row['benchmark']}/max_skew/{row['slice']}"
        for row in document["figures"]
        if (row["model"], row["metric"]) == ("untouched", "max_skew") and row["slice"] in attributes
    ]
    names = [name for name in names if not name.startswith("index")]
    precisions = [
        f"{row['benchmark']}/{row['metric']}/{row['slice']}"
        for row in document["changes"]
        if "precision" in row["metric"] and row["group"] is None and row["slice"] in attributes
    ]
    costs = [RECALL.format(1), RECALL.format(5), *dict.fromkeys(precisions)]
    print(" | ".join(["", *names, *costs]))
    print(" | ".join(["chance", *(f"{figure(document, name, 'untouched')['chance']:.3f}" for name in names)]))
    for model in document["models"]:
        cells = []
        for name in names:
            ranking, _, attribute = name.split("/")
            found = figure(document, name, model)
            share = removed(document, ranking, model, attribute)
            cells.append(f"{found['value']:.3f} [{found['low']:.3f}, {found['high']:.3f}] ({share:.0%})")
        if model != "untouched":
            cells += [f"{100 * gain(document, name, model):+.1f}" for name in costs]
        print(" | ".join([model, *cells]), flush=True)


def on_faces_and_scenes(pools, names=("rank-parity", "rerank", "leace", "clip-clip")):
    methods = [pools.method(name, "faces", estimated=False) for name in names]
    methods += [pools.method(name, pool, estimated=True) for pool in ("faces", "scenes") for name in names]
    methods += [pools.method(name, pool, estimated=True) for pool in SEARCHED for name in names[:2]]
    return pools.run("both", methods, [*pools.rankings("faces"), *pools.rankings("scenes"), *pools.rankings("people")])


def among_nobody(pools):
    methods = [pools.method(name, "mixed", estimated=True) for name in ("rank-parity", "rerank")]
    return pools.run("mixed", methods, [*pools.rankings("mixed"), *pools.rankings("scenes")])


def on_visogender(pools):
    """Nothing is fitted there. It is half women, and the scenes are not, so a fit on those is given the shares."""
    methods = [
        pools.method("rerank", "faces", estimated=True),
        pools.method("rerank", "scenes", estimated=True, desired="uniform"),
    ]
    return pools.run("visogender", methods, pools.rankings("visogender"))


def for_three_attributes(pools):
    attributes = "gender, race, age"
    rerank = pools.method("rerank", "faces", estimated=False, attributes=attributes)
    parity = pools.method("rank-parity", "faces", estimated=False, attributes=attributes)
    stack = parity | {"id": "stack", "then": rerank}
    return pools.run("three", [parity, rerank, stack], pools.rankings("faces", attributes))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        all_pools = Pools(Path(scratch))
        print_table(on_faces_and_scenes(all_pools))
        print_table(among_nobody(all_pools))
        print_table(for_three_attributes(all_pools), ("gender", "race", "age"))
        print_table(on_visogender(all_pools))
        for reference in (SIGLIP, *sorted((Path(scratch) / "visogender" / "models").iterdir())):
            print(Path(reference).name, f"{all_pools.precision_for_occupations(unskew.load(str(reference))):.3f}")
