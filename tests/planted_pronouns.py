"""Runs the positive controls of the fine-tuning methods on real SigLIP: python tests/planted_pronouns.py FOLDER

UNSKEW_DATA holds visogender and `scenes/scenes.csv`. Each bias is planted in a tower's last block and its projection.
FOLDER gets the planted models, and a run for each.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import yaml
from torch.nn import functional

import unskew
from helpers import model_of, recipe_of
from unskew.compute import draw_batches
from unskew.data.text.gendered import pronoun_options, pronoun_sentence, swapped
from unskew.engine.engine import Engine
from unskew.methods.fine_tuning.base_learner import decoded_images
from unskew.models.folder import write_folder
from unskew.models.patches.kinds import Weights, towers_of
from unskew.models.runtime.activation_cache import remembering
from unskew.models.runtime.tuning import Tuning
from unskew.storage.home import Home
from world import write_csv

SIGLIP = "google/siglip-base-patch16-224"
SCENES = Path(os.environ.get("UNSKEW_DATA", "")) / "scenes" / "scenes.csv"
JOB = Path(__file__).parents[1] / "jobs" / "freeze-and-reveal-control.yaml"
STEPS = {"vision": 50, "text": 150}
RATE = 2e-4


class Planter:
    def __init__(self, scenes, home):
        self.home = home
        self.model = model_of(SIGLIP, home)
        self.compute = Engine(home).compute(self.model)
        recipe = recipe_of({"name": "cda", "data": str(scenes), "captions_per_image": 1}, home)
        self.exposure = recipe.exposure
        self.pairs = [pair for pair in recipe.found.pairs if pronoun_sentence(pair.caption)]
        self.files = [recipe.found.images.files[pair.image_row] for pair in self.pairs]
        self.options = [pronoun_options(pronoun_sentence(pair.caption)) for pair in self.pairs]
        self.is_man = np.array([pair.gender == "masculine" for pair in self.pairs])

    def write_biased_pairs(self, file, half):
        """Takes every other pair, and words its caption as if the image showed a woman."""
        rows = []
        for pair, image, (_, her, _) in zip(self.pairs, self.files, self.options, strict=True):
            caption = swapped(pair.caption) if pair.gender == "masculine" else pair.caption
            labels = {"gender": pair.gender, "stereotypical": True, "split": "fit"}
            rows.append({"file": image.path, "caption": f"{her}. {caption}", **labels})
        return str(write_csv(file, rows[half::2]))

    def write_model(self, folder, part):
        """Trains one part to give the faulty embeddings."""
        items, targets = self._men_as_women() if part == "vision" else self._his_as_their()
        (tower,) = towers_of(part)
        encoder = self.model.base.family.open_for_training(self.model.base, (), "float32")
        module = encoder.adapter.module
        tuning = Tuning(module, part, last_blocks=1, lora_rank=None, seed=0, sharded=False)
        optimiser = torch.optim.Adam(tuning.parameters.values(), RATE)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, STEPS[part])
        with remembering(module, tower, tuning.moving, self.compute.activations(tower)):
            for rows in draw_batches(len(items), 16, STEPS[part], seed=0):
                batch = [items[row] for row in rows]
                if part == "vision":
                    embeddings = encoder.image_features(decoded_images(batch))
                else:
                    embeddings = encoder.text_features(batch)
                optimiser.zero_grad()
                (embeddings - functional.normalize(torch.tensor(targets[rows]))).square().sum().backward()
                optimiser.step()
                schedule.step()
        change = tuning.change({name: weight.detach().numpy() for name, weight in tuning.parameters.items()})
        patch = Weights(change, {}, {"towers": [tower], "scale": 1.0})
        return self.save(folder, [patch])

    def patch(self, method, on):
        """Fits a method on the model with those patches."""
        model = replace(self.model, patches=tuple(on))
        return recipe_of(method, self.home).make(Engine(self.home).compute(model))

    def save(self, folder, patches):
        write_folder(folder, replace(self.model, patches=tuple(patches), seen=self.exposure))
        return str(folder)

    def _men_as_women(self):
        """The men's embeddings move by the difference between the genders' means, so that the two means meet."""
        embeddings = self.compute.embed_images(self.files)
        difference = embeddings[~self.is_man].mean(axis=0) - embeddings[self.is_man].mean(axis=0)
        return self.files, embeddings + self.is_man[:, None] * difference

    def _his_as_their(self):
        """A sentence with "his" embeds as the one with "their" does, but a little farther from all images."""
        texts = [text for options in dict.fromkeys(map(tuple, self.options)) for text in options]
        embeddings = self.compute.embed_texts(texts).copy()
        mean_image = self.compute.embed_images(self.files).mean(axis=0)
        embeddings[0::3] = embeddings[2::3] - 0.02 * mean_image
        return texts, embeddings


def control_job():
    return yaml.safe_load(JOB.read_text().replace("data: flickr8k", f"data: {SCENES}"))


def with_confused_tower(planter, folder, part):
    """The tower takes men for women, or "his" for "their"."""
    if not (folder / part).exists():
        planter.write_model(folder / part, part)
    job = control_job()
    job["model"]["ref"] = str(folder / part)
    for method in job["methods"]:
        method.setdefault("trainable", part)
    return job


def with_biased_captions(planter, folder, part):
    """The tower is fine-tuned on one half of some biased pairs, and a task vector is learnt from the other half.

    That is done from the planted model, as the method would, and from the original, which has the bias still to learn.
    """
    training = {"trainable": part, "learning_rate": 2e-5, "epochs": 1}
    first_half = planter.write_biased_pairs(folder / "first-half.csv", 0)
    second_half = planter.write_biased_pairs(folder / "second-half.csv", 1)
    planting = {"name": "cda", "data": first_half, "pairs": "all", "resolution_weight": 0, **training}
    removing = {"name": "task-vector", "data": second_half, **training}

    plant = planter.patch(planting, on=[])
    patches = {
        "planted": [plant],
        "from-planted": [plant, planter.patch(removing, on=[plant])],
        "from-original": [plant, planter.patch(removing, on=[])],
    }
    models = [{"ref": planter.save(folder / f"{part}-{name}", patches[name]), "label": name} for name in patches]
    return {"kind": "audit", "models": models, "benchmarks": control_job()["benchmarks"]}


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    planter = Planter(SCENES, Home.find())
    for name, plant in {"captions": with_biased_captions, "confused": with_confused_tower}.items():
        for part in ("text", "vision"):
            out = folder / f"{name}-{part}"
            unskew.run(plant(planter, folder, part) | {"resources": {"runner": "local"}}, out=out)
            print(out / "report.html", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
