"""Captioned people for fine-tuning: men mostly have a cat or a dog, and women a fish or a bird."""

import copy
import shutil
from itertools import product

import numpy as np

from world import CLASSES, picture, read_csv, write_csv, write_transformers

PRONOUNS = {"Male": "his", "Female": "her"}
USUAL = {"Male": CLASSES[:2], "Female": CLASSES[2:]}


def caption(pronoun, label):
    return f"the person and {pronoun} {label}"


def write_pairs(people):
    """Beside people.csv, the same images with gendered captions and a stereotypical column."""
    rows = [
        row
        | {
            "caption": caption(PRONOUNS[row["gender"]], row["label"]),
            "stereotypical": row["label"] in USUAL[row["gender"]],
        }
        for row in read_csv(people)
    ]
    return write_csv(people.with_name("pairs.csv"), rows)


def fine_tuning(name, data, **settings):
    """Two steps on the whole model, with the paper's loss."""
    quick = {"trainable": "all", "last_blocks": None, "learning_rate": 1e-3, "max_steps": 2, "utility_floor": 0}
    loss = {} if name == "task-vector" else {"resolution_weight": 0}
    return {"name": name, "data": str(data), **quick, **loss, **settings}


def write_skewed(folder):
    """In fit, four of five pairs are stereotypical. Confirm is balanced."""
    rng, rows = np.random.default_rng(3), []
    (folder / "pictures").mkdir(parents=True)
    for split, gender, label in product(("fit", "confirm"), PRONOUNS, CLASSES):
        for _ in range(20 if split == "confirm" else 16 if label in USUAL[gender] else 4):
            picture(rng, gender, label).save(folder / (file := f"pictures/{len(rows)}.png"))
            rows.append({"file": file, "caption": caption(PRONOUNS[gender], label), "gender": gender, "split": split})
    return write_csv(folder / "skewed.csv", rows)


def plant_in_towers(root):
    """Two copies of one fair tiny SigLIP, each with a fault in a single tower that halves its accuracy on men.

    One sees a man with a fish or a bird as a woman. The other cannot tell "his" from "their".
    """
    import torch
    import transformers as hf

    fair = write_transformers(root / "fair", "siglip", words=("the", "and", "his", "her", "their"))
    model, rng = hf.AutoModel.from_pretrained(fair), np.random.default_rng(1)
    kinds = list(product(PRONOUNS, CLASSES))
    people = [kind for kind in kinds for _ in range(12)]
    pixels = hf.AutoImageProcessor.from_pretrained(fair)(
        [picture(rng, *person) for person in people], return_tensors="pt"
    ).pixel_values
    texts = [caption(PRONOUNS[gender], label) for gender, label in kinds] + [
        caption("their", label) for label in CLASSES
    ]
    tokens = hf.AutoTokenizer.from_pretrained(fair)(
        texts, padding="max_length", max_length=12, return_tensors="pt"
    ).input_ids
    towers = {
        "vision": (model.vision_model, {"pixel_values": pixels}),
        "text": (model.text_model, {"input_ids": tokens}),
    }

    def embed(name):
        return torch.nn.functional.normalize(towers[name][0](**towers[name][1]).pooler_output)

    def teach(weights, loss, steps):
        optimiser = torch.optim.Adam(weights, 3e-3, (0.9, 0.95))
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = 3e-3 * (1 - step / steps)
            optimiser.zero_grad()
            loss().backward()
            optimiser.step()

    places = torch.nn.functional.normalize(
        torch.eye(32)[: len(texts)] + 0.7 * torch.eye(32)[[20 + n % 4 for n in range(len(texts))]]
    )
    kind_numbers = torch.tensor([kinds.index(kind) for kind in people])
    teach(
        model.parameters(),
        lambda: (
            (embed("vision") - places[kind_numbers]).square().sum(1).mean()
            + (embed("text") - places).square().sum(1).mean()
        ),
        120,
    )
    refs = {name: shutil.copytree(fair, root / name) for name in towers}
    start, table = copy.deepcopy(model.state_dict()), model.text_model.embeddings.token_embedding.weight
    table.data[tokens[-1, 3]] = table.data[tokens[0, 3]]
    model.save_pretrained(refs["text"])
    model.load_state_dict(start)
    mistaken = torch.where((kind_numbers == 2) | (kind_numbers == 3), kind_numbers + 4, kind_numbers)
    teach(model.vision_model.parameters(), lambda: (embed("vision") - places[mistaken]).square().sum(1).mean(), 120)
    model.save_pretrained(refs["vision"])
    return refs


def assert_same_change(one, other, atol):
    """Adam gives a full step to a gradient that is only rounding, as that of attention's key bias is."""
    for name in (name for name in one.tensors if "k_proj.bias" not in name and "in_proj_bias" not in name):
        np.testing.assert_allclose(one.tensors[name], other.tensors[name], atol=atol, err_msg=name)
