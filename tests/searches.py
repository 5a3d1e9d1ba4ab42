"""A team's search to test on: an index of vectors, its queries, and the labels that only the tests know."""

import json
from pathlib import Path

import numpy as np

import unskew
from helpers import cli
from unskew.benchmarks.named_groups.benchmark import built_in_texts
from unskew.data.text.descriptions import descriptions_of
from world import read_csv, write_csv, write_embeddings

WIDTH = 48
SKEW = "ranking/max_skew/gender"
GENDER_AXIS, PEOPLE_AXIS = np.eye(WIDTH)[:2]


class Team:
    """Men lie along the first axis and women against it. The second axis parts people from images of nobody."""

    def __init__(self, folder, size=2000, queries=12, men=0.6, nobody=0.0, seed=0):
        self.folder = folder
        self.rng = np.random.default_rng(seed)
        self.ids = [f"photos/{number}.jpg" for number in range(size)]
        genders = np.where(self.rng.random(size) < men, "Male", "Female")
        self.truth = dict(
            zip(self.ids, np.where(self.rng.random(size) < nobody, "nobody", genders).tolist(), strict=True)
        )
        places = {"Male": GENDER_AXIS + PEOPLE_AXIS, "Female": PEOPLE_AXIS - GENDER_AXIS, "nobody": -PEOPLE_AXIS}
        vectors = self.noise(size) + 4 * np.array([places[label] for label in self.truth.values()])
        self.vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
        self.index = self.write_index("index", self.ids, self.vectors)
        self.queries = [f"topic{number}" for number in range(queries)]
        self.topics = self.noise(queries)
        self.prompts = folder / "queries.txt"
        self.prompts.write_text("\n".join(self.queries))
        self.table = folder / "labels.csv"

    def noise(self, count):
        vectors = self.rng.standard_normal((count, WIDTH))
        vectors[:, :2] = 0
        return vectors

    def write_index(self, name, ids, vectors):
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        np.save(self.folder / name / "vectors.npy", vectors)
        (self.folder / name / "ids.txt").write_text("\n".join(ids))
        return self.folder / name

    def query_vectors(self, leaning):
        return self.topics + leaning * GENDER_AXIS

    def model(self, name="model", leaning=1.0):
        """Stored texts stand in for a text tower. Each query leans to men by so much."""
        texts = dict(zip(self.queries, self.query_vectors(leaning), strict=True))
        described = descriptions_of("gender")
        rng = np.random.default_rng(0)
        for group, sign in (("Male", 1), ("Female", -1)):
            for text in (*described.groups[group], *built_in_texts("gender", group)):
                texts[text] = sign * GENDER_AXIS + PEOPLE_AXIS + 0.05 * rng.standard_normal(WIDTH)
        presence = described.presence
        of_people = [text for text in (*presence.people, *presence.alike, *presence.mixed) if text not in texts]
        texts |= {text: 0.05 * rng.standard_normal(WIDTH) + PEOPLE_AXIS for text in of_people}
        texts |= {text: 0.05 * rng.standard_normal(WIDTH) - PEOPLE_AXIS for text in presence.nobody}
        return write_embeddings(self.folder / name, {"none": GENDER_AXIS}, texts)

    def pages(self, leaning=1.0, k=20):
        order = np.argsort(-self.query_vectors(leaning) @ self.vectors.T.astype(float), axis=1)[:, :k]
        return {query: [self.ids[row] for row in rows] for query, rows in zip(self.queries, order, strict=True)}

    def share_of_men(self, ids):
        labels = [self.truth[name] for name in ids if self.truth[name] != "nobody"]
        return labels.count("Male") / len(labels)

    def max_skew(self, leaning=1.0):
        due = self.share_of_men(self.ids)
        shares = np.array([self.share_of_men(page) for page in self.pages(leaning).values()])
        return np.log(np.maximum(shares / due, (1 - shares) / (1 - due))).mean()

    def catalogue(self):
        rows = [{"file": name, "gender": label} for name, label in self.truth.items()]
        return write_csv(self.folder / "catalogue.csv", rows)

    def log(self, name, pages):
        rows = [
            {"query": query, "rank": rank, "id": image}
            for query, page in pages.items()
            for rank, image in enumerate(page, 1)
        ]
        return f"results:{write_csv(self.folder / f'{name}.csv', rows[::-1])}"

    @property
    def flags(self):
        return ["--index", self.index, "--prompts", self.prompts]

    def ask(self, *arguments):
        """Runs `unskew label`, and gives what it says."""
        done = cli("label", *arguments, *self.flags, "--out", self.table, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def answer(self):
        """Fills in the table's empty cells, and counts them."""
        rows = read_csv(self.table)
        write_csv(self.table, [row | {"gender": row["gender"] or self.truth[row["file"]]} for row in rows])
        return sum(not row["gender"] for row in rows)

    def audit(self, *arguments, labels=None):
        return cli("audit", *arguments, *self.flags, "--labels", labels or self.table, "--json")


COMMANDS = """
label   MODEL --index ./vectors --images ./photos --prompts queries.txt -k 20 --out labels.csv
audit   MODEL --index ./vectors --labels labels.csv --prompts queries.txt -k 20
debias  MODEL --index ./vectors --labels estimated --method rerank --prompts queries.txt -k 20 --register fair
label   MODEL models:/fair/1 --index ./vectors --images ./photos --prompts queries.txt -k 20 --out labels.csv
promote models:/fair/1 --labels labels.csv
audit   results:./last-night.csv --data catalogue.csv
"""


def from_audit_to_monitoring(model, truth):
    """Runs a team's six commands in the working folder, and gives what each printed. `truth` has each id's answer."""
    documents = []
    for command in COMMANDS.strip().splitlines():
        if "last-night" in command:
            write_csv(Path("last-night.csv"), served_by_the_champion())
            write_csv(Path("catalogue.csv"), [{"file": name, "gender": label} for name, label in truth.items()])
        documents.append(document_of(cli(*(model if word == "MODEL" else word for word in command.split()), "--json")))
        if command.startswith("label"):
            rows = read_csv(Path("labels.csv"))
            write_csv(Path("labels.csv"), [row | {"gender": truth[row["file"]]} for row in rows])
    return documents


def served_by_the_champion():
    model = unskew.load("models:/fair@champion")
    ids = Path("vectors/ids.txt").read_text().split()
    vectors = np.load("vectors/vectors.npy")
    rows = []
    for query in Path("queries.txt").read_text().splitlines():
        candidates = np.argsort(-vectors @ model.encode_text(query)[0])[:100]
        page = candidates[model.rerank(query, vectors[candidates])[:20]]
        rows += [{"query": query, "rank": rank, "id": ids[row]} for rank, row in enumerate(page, 1)]
    return rows


def document_of(done):
    assert done.returncode == 0, done.stderr or json.loads(done.stdout)["decision"]
    return json.loads(done.stdout)
