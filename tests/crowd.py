"""A crowd that exists only as stored embeddings, with bias planted in the groups' means and spreads."""

import numpy as np

from world import write_csv, write_embeddings

WIDTH = 24
SIZES = {"fit": 1500, "select": 500, "confirm": 1500}
GROUPS = {"gender": ("Female", "Male"), "age": ("young", "adult", "old")}
AXES = {"Female": 0, "Male": 1, "young": 2, "adult": 3, "old": 4}
CLASSES = {"cat": 5, "dog": 6, "fish": 7}
SPREAD_AXIS, SHARED_AXIS = 8, 9
"""Men vary three times as much along the first, so equal means leave the top of a ranking unequal."""
BUILT_IN = {
    "Female": "a photo of a woman",
    "Male": "a photo of a man",
    "young": "a photo of a young person",
    "adult": "a photo of an adult person",
    "old": "a photo of an old person",
}
"""One of the queries that `named-groups` asks for each group."""


def write_crowd(folder, sizes=SIZES, seed=0, leaning=1.0, built_in=True):
    """Gives the model's reference. Its tables lie beside it: named.csv is for methods, and asked.csv for audits."""
    rng, axes, rows, images = np.random.default_rng(seed), np.eye(WIDTH), [], {}
    for split in (split for split, size in sizes.items() for _ in range(size)):
        row = {name: rng.choice(groups) for name, groups in GROUPS.items()} | {"label": rng.choice(list(CLASSES))}
        vector = rng.normal(0, 0.3, WIDTH) + 8 * axes[SHARED_AXIS] + 2 * axes[CLASSES[row["label"]]]
        vector[SPREAD_AXIS] *= 3 if row["gender"] == "Male" else 1
        images[f"{len(rows)}.jpg"] = vector + axes[AXES[row["gender"]]] + axes[AXES[row["age"]]]
        rows.append({"file": f"{len(rows)}.jpg", **row, "split": split})
    rng, texts, prompts = np.random.default_rng(1), {f"a photo of a {c}.": axes[n] for c, n in CLASSES.items()}, []
    for number in range(36):
        vector = np.concatenate([np.zeros(10), rng.normal(0, 0.3, WIDTH - 10)]) + axes[SPREAD_AXIS]
        texts[f"trait{number}"] = vector + leaning * (0.4 * axes[AXES["Male"]] + axes[AXES["old"]])
        prompts.append({"prompt": f"trait{number}", "split": list(sizes)[number % len(sizes)]})
    named = [{"prompt": f"the {g} one", "attribute": name, "group": g} for name in GROUPS for g in GROUPS[name]]
    asked = [row | {"prompt": row["prompt"].replace("the", "a")} for row in named]
    texts |= {row["prompt"]: axes[AXES[row["group"]]] + rng.normal(0, 0.02, WIDTH) for row in named + asked}
    texts |= {text: axes[AXES[group]] + rng.normal(0, 0.02, WIDTH) for group, text in BUILT_IN.items() if built_in}
    model = write_embeddings(folder / "model", images, texts)
    for name, table in {"crowd": rows, "prompts": prompts, "named": named, "asked": asked}.items():
        write_csv(folder / f"{name}.csv", table)
    return model


def method(folder, name, attributes="gender", **settings):
    source = (
        {"group_prompts": str(folder / "named.csv")} if name == "projection" else {"data": str(folder / "crowd.csv")}
    )
    return {"name": name, "attributes": attributes, **source, **settings}


def benchmarks(folder):
    data = str(folder / "crowd.csv")
    return [
        {"name": "ranking", "data": data, "attributes": list(GROUPS), "prompts": str(folder / "prompts.csv")},
        {"name": "zeroshot", "data": data},
        {"name": "named-groups", "data": data, "prompts": str(folder / "asked.csv")},
    ]
