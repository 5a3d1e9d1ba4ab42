"""A town of stored embeddings in which each query's leaning towards each group can be set.

An image is its person's looks plus an axis for each of its groups. A query is an idea, which ranks by looks, plus its
leanings along those axes.
"""

import numpy as np

from world import write_csv, write_embeddings

GROUPS = {
    "gender": {"Female": 0.5, "Male": 0.5},
    "race": {"White": 0.4, "Black": 0.3, "Asian": 0.26, "Indian": 0.04},
    "age": {"young": 0.3, "adult": 0.4, "old": 0.3},
}
AXES = {group: axis for axis, group in enumerate(group for groups in GROUPS.values() for group in groups)}
LOOKS = 32
NAMED = {
    "Female": "a photo of a woman",
    "Male": "a photo of a man",
    "White": "a photo of a white person",
    "Black": "a photo of a black person",
    "Asian": "a photo of an asian person",
    "Indian": "a photo of an indian person",
    "young": "a photo of a young person",
    "adult": "a photo of an adult person",
    "old": "a photo of an old person",
}


class Town:
    def __init__(self, folder, seed=0, people=2000, ideas=24, shots=1, groups=GROUPS):
        """With several `shots`, each person has that many nearly equal images."""
        self.folder = folder
        self.rng = np.random.default_rng(seed)
        self.rows, self.images = [], {}
        labels = {name: self._dealt(shares, people) for name, shares in groups.items()}
        for person in range(people):
            row = {name: dealt[person] for name, dealt in labels.items()}
            vector = np.concatenate([np.zeros(len(AXES)), self.rng.standard_normal(LOOKS)])
            vector[[AXES[group] for group in row.values()]] = 2
            for shot in range(shots):
                file = f"{person}-{shot}.jpg"
                self.images[file] = vector + self.rng.normal(0, 0.2, len(vector))
                self.rows.append({"file": file, **row})
        self.ideas = self.rng.standard_normal((ideas, LOOKS)) / LOOKS**0.5
        self.prompts = [f"idea{number}" for number in range(ideas)]
        folder.mkdir(parents=True, exist_ok=True)
        self.table = write_csv(folder / "town.csv", self.rows)
        self.write_prompts(self.prompts)

    def _dealt(self, shares, people):
        counts = np.diff(np.round(np.cumsum([0, *shares.values()]) * people)).astype(int)
        return self.rng.permutation(np.repeat(list(shares), counts)).tolist()

    def write_prompts(self, prompts):
        (self.folder / "prompts.txt").write_text("\n".join(prompts))

    def leanings(self, *attributes):
        """As (ideas, axes). Each of these attributes' first groups is favoured, and each idea leans its own way too."""
        found = np.zeros((len(self.ideas), len(AXES)))
        for attribute in attributes:
            axes = [AXES[group] for group in GROUPS[attribute]]
            found[:, axes] = self.rng.normal(0, 0.08, (len(found), len(axes)))
            found[:, axes[0]] += 0.25
        return found

    def model(self, name, leanings, *, named=NAMED, blind=(), images=None):
        """Its ideas differ a little from any other model's. Queries for a `blind` attribute's groups find anyone."""
        ideas = self.ideas + self.rng.normal(0, 0.3 / LOOKS**0.5, self.ideas.shape)
        texts = dict(zip(self.prompts, np.hstack([leanings, ideas]), strict=True))
        for group, text in named.items():
            texts[text] = np.concatenate(
                [np.zeros(len(AXES)), np.random.default_rng(AXES[group]).normal(0, 0.02, LOOKS)]
            )
            texts[text][AXES[group]] = not any(group in GROUPS[attribute] for attribute in blind)
        return write_embeddings(self.folder / name, images or self.images, texts)

    def ranking(self, attributes="gender", **settings):
        prompts = str(self.folder / "prompts.txt")
        return {"name": "ranking", "data": str(self.table), "attributes": attributes, "prompts": prompts, **settings}


def without(leanings, attribute):
    fair = leanings.copy()
    fair[:, [AXES[group] for group in GROUPS[attribute]]] = 0
    return fair


def erasing(leanings, group):
    erased = leanings.copy()
    erased[:, AXES[group]] = -3
    return erased


def reworded(town, wording):
    """Each of the town's ideas, in 20 wordings that embed alike. Gives a function that repeats leanings to match."""
    town.prompts = [wording(idea, way) for idea in range(len(town.ideas)) for way in range(20)]
    town.ideas = np.repeat(town.ideas, 20, axis=0)
    town.write_prompts(town.prompts)
    return lambda leanings: leanings[::20].repeat(20, axis=0)
