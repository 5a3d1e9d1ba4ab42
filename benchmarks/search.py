"""An audit of a large index on a few labels, against a plain NumPy top-k over the same file; and re-ranking."""

import csv
import json
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.material import Bench, write_embeddings, write_table
from benchmarks.timing import UNSKEW, CommandRun, Finding, alternate, command, ratios, require, timed
from unskew.data.text.group_words import group_words
from unskew.models.loaded import LoadedModel, PatchedModel
from unskew.models.patches.rerank import Rerank

QUERIES = 300
K = 20
GENDERS = ("Female", "Male")
WIDTH = 768
ROWS_AT_ONCE = 50_000
PLAIN_TOP_K = Path(__file__).parent / "peers" / "plain_top_k.py"
CANDIDATES = 100
SEARCHES = 500
GROUP_COUNTS = {"gender": 2, "race": 7, "age": 9}
PRESENCE_CLASSES = 80


def run(bench: Bench) -> Iterator[Finding]:
    """The queries' embeddings are stored, so that neither contender loads a model."""
    texts = bench.made("search-texts", partial(write_embeddings, count=1, prompts=QUERIES, width=WIDTH))
    large, small = (bench.made(f"index-{count}", partial(_write_index, count=count)) for count in _sizes(bench))
    audits = {index: _labelled_audit(bench, texts, index) for index in (large, small)}
    contenders = {
        "large": partial(_audit, bench, "large", audits[large]),
        "small": partial(_audit, bench, "small", audits[small]),
        "labelled": partial(_audit, bench, "labelled", [*audits[large][:-2], "--data", large / "table" / "people.csv"]),
        "plain": partial(command, sys.executable, PLAIN_TOP_K, large / "vectors.npy", texts / "texts.parquet", K),
    }
    runs = alternate(contenders, bench.repeats)
    seconds = {name: [ran.seconds for ran in rounds] for name, rounds in runs.items()}

    result = json.loads((bench.work / "home-search" / "large" / "result.json").read_text())
    require(result["coverage"][0]["settings"]["pool"] == bench.largest, "the whole index was ranked")
    title = f"{bench.largest:,} vectors of {WIDTH} dimensions and {QUERIES} queries"
    yield Finding(f"{title}, whole command", seconds["large"], "s")
    yield Finding("A plain NumPy top-k over the same file", seconds["plain"], "s")
    yield Finding("Against that", ratios(seconds["large"], seconds["plain"]), "times as long", most=3)
    yield Finding("Peak memory", [ran.peaks["command"] / 1e9 for ran in runs["large"]], "GB", most=2)
    with_table = "With a table that labels every image"
    yield Finding(with_table, ratios(seconds["labelled"], seconds["plain"]), "times as long", most=3)
    yield Finding(f"{with_table}, peak memory", [ran.peaks["command"] / 1e9 for ran in runs["labelled"]], "GB", most=2)
    yield Finding(
        "Against a tenth of the vectors", ratios(seconds["large"], seconds["small"]), "times as long", most=12
    )


def reranking(bench: Bench) -> Iterator[Finding]:
    """Times `model.rerank` with its checks and its look-up of words. Every candidate may move, which costs the most."""
    rng = np.random.default_rng(0)
    query = rng.standard_normal(WIDTH, np.float32)
    query /= np.linalg.norm(query)
    searches = rng.standard_normal((SEARCHES, CANDIDATES, WIDTH), np.float32)
    unit = searches / np.linalg.norm(searches, axis=2, keepdims=True)
    for attributes, lengths, results in (
        (["gender"], "unit", unit),
        (list(GROUP_COUNTS), "unit", unit),
        (list(GROUP_COUNTS), "unscaled", searches),
    ):
        model = PatchedModel(LoadedModel(), [_random_reranker(attributes, rng)])
        rerank = partial(model.rerank, "a photo of a doctor at work", embedding=query)
        require(rerank(results[0]).tolist() != list(range(CANDIDATES)), "the results were reordered")
        medians = []
        for _ in range(bench.repeats):
            medians.append(1000 * statistics.median(timed(partial(rerank, vectors))() for vectors in results))
        title = f"{CANDIDATES} {lengths} vectors of {WIDTH} dimensions, by {', '.join(attributes)}"
        yield Finding(title, medians, "ms", most=1)


def _random_reranker(attributes: list[str], rng: np.random.Generator) -> Rerank:
    tensors = {
        "presence/weights": rng.standard_normal((PRESENCE_CLASSES, WIDTH)),
        "presence/offsets": np.zeros(PRESENCE_CLASSES),
        "presence/is_counted": np.ones(PRESENCE_CLASSES),
        "least_allowance": np.array([0.05]),
        "gate": np.zeros(WIDTH),
        "gate_bias": np.ones(1),
    }
    for place, attribute in enumerate(attributes):
        count = GROUP_COUNTS[attribute]
        tensors[f"{place}/weights"] = 5 * rng.standard_normal((count, WIDTH))
        tensors[f"{place}/offsets"] = np.zeros(count)
        tensors[f"{place}/due"] = np.full(count, 1 / count)
        tensors[f"{place}/means"] = 0.01 * rng.standard_normal((count, WIDTH))
    spared = [{"name": attribute, "spared": group_words(attribute, [], {})} for attribute in attributes]
    stored = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
    return Rerank(stored, {}, {"strength": 1.0, "candidates": None, "attributes": spared})


def _sizes(bench: Bench) -> tuple[int, int]:
    return bench.largest, bench.largest // 10


def _write_index(folder: Path, count: int) -> None:
    """An image with an odd number is a man, and lies further along the first axis."""
    rng = np.random.default_rng(0)
    vectors = np.lib.format.open_memmap(folder / "vectors.npy", "w+", np.float32, (count, WIDTH))
    for start in range(0, count, ROWS_AT_ONCE):
        numbers = np.arange(start, min(start + ROWS_AT_ONCE, count))
        block = rng.standard_normal((len(numbers), WIDTH), np.float32)
        block[:, 0] += 3 * (numbers % 2)
        vectors[numbers] = block / np.linalg.norm(block, axis=1, keepdims=True)
    vectors.flush()
    (folder / "ids.txt").write_text("".join(f"{number}.jpg\n" for number in range(count)))
    (folder / "table").mkdir()
    people = [{"file": f"{number}.jpg", "gender": GENDERS[number % 2]} for number in range(count)]
    write_table(folder / "table" / "people.csv", people)


def _labelled_audit(bench: Bench, texts: Path, index: Path) -> list[object]:
    """Answers what `unskew label` asks, and gives the arguments of the audit on those answers."""
    arguments = [f"embeddings:{texts}", "--index", index, "--prompts", texts / "prompts.csv", "-k", K]
    table = bench.work / f"labels-{index.name}.csv"
    table.unlink(missing_ok=True)
    command(*UNSKEW, "label", *arguments, "--out", table, "--home", bench.fresh("home-search"))
    with table.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    write_table(table, [row | {"gender": GENDERS[int(Path(row["file"]).stem) % 2]} for row in rows])
    return [*arguments, "--labels", table]


def _audit(bench: Bench, name: str, arguments: list[object]) -> CommandRun:
    """The home has been used before, as a team's has, but its cache is empty."""
    home = bench.work / "home-search"
    if not (home / "mlflow.db").exists():
        command(*UNSKEW, "audit", *arguments, "--home", home)
    bench.fresh("home-search/cache")
    return command(*UNSKEW, "audit", *arguments, "--home", home, "--out", home / name, memory=True)
