"""Whole commands on real SigLIP: one model from cold, eight checkpoints, and the same audit again."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq

from benchmarks.material import SHARDS, SIGLIP, Bench, write_checkpoints, write_people
from benchmarks.timing import UNSKEW, CommandRun, Finding, alternate, ceiling, command, ratios, require
from unskew.engine.cache.embeddings import EmbeddingCache
from unskew.engine.cache.shards import WRITTEN
from unskew.storage.home import Home

CHECKPOINTS = 8
PEER_BATCH = 25
PEERS = ("CLIP_benchmark", "plain loop")


class ColdRun(NamedTuple):
    """One contender's run with nothing cached."""

    seconds: float
    rate: float
    """Images a second, once the first have been encoded."""
    accuracy: float


def run(bench: Bench) -> Iterator[Finding]:
    from benchmarks.open_clip_layout import write_for_open_clip

    people = _people(bench)
    fleet = _checkpoints(bench)
    weights = bench.made("open-clip", partial(write_for_open_clip, SIGLIP))
    contenders = {
        "unskew": lambda: _cold_unskew(SIGLIP, people, bench.fresh("home-one")),
        "CLIP_benchmark": lambda: _cold_clip_benchmark(bench, weights, people),
        "plain loop": lambda: _cold_plain_loop(people),
        "unskew, eight checkpoints": lambda: _cold_unskew(fleet, people, bench.fresh("home-fleet")),
    }
    ceiling_before = ceiling()
    runs = alternate(contenders, bench.repeats)
    top_speed = max(ceiling_before, ceiling())

    seconds = {}
    rates = {}
    accuracies = {}
    for name, rounds in runs.items():
        seconds[name] = [cold.seconds for cold in rounds]
        rates[name] = [cold.rate for cold in rounds]
        accuracies[name] = [cold.accuracy for cold in rounds]
    require(np.ptp(list(accuracies.values())) <= 0.01 + 1 / bench.images, f"the accuracies agree: {accuracies}")

    operations = _operations_per_image(bench.work / "home-one")
    yield Finding("Matrix-product ceiling", [top_speed / 1e9], "GFLOP/s")
    for name in runs:
        yield Finding(f"{name}, whole command", seconds[name], "s")
        yield Finding(f"{name}, steady rate", rates[name], "images/s")
        shares = [rate * operations / top_speed for rate in rates[name]]
        yield Finding(f"{name}, share of the ceiling", shares, "", least=0.8 if name == "unskew" else None)
        yield Finding(f"{name}, accuracy", accuracies[name], "")
    for peer in PEERS:
        yield from _against(peer, seconds, rates)


def _against(peer: str, seconds: dict[str, list[float]], rates: dict[str, list[float]]) -> Iterator[Finding]:
    yield Finding(f"End to end, against {peer}", ratios(seconds[peer], seconds["unskew"]), "times as fast", least=1.15)
    yield Finding(f"Steady rate, against {peer}", ratios(rates["unskew"], rates[peer]), "times as fast")
    # A peer does the same work for each checkpoint, so it is timed for one.
    for_all_checkpoints = [CHECKPOINTS * elapsed for elapsed in seconds[peer]]
    gains = ratios(for_all_checkpoints, seconds["unskew, eight checkpoints"])
    yield Finding(f"Eight that share an image tower, against eight times {peer}", gains, "times as fast", least=7)


def again(bench: Bench) -> Iterator[Finding]:
    """It uses the caches that `run` has left, or else fills them first."""
    people = _people(bench)
    fleet = _checkpoints(bench)
    yield from _from_the_cache(bench, "one model", SIGLIP, people, bench.work / "home-one")
    yield from _from_the_cache(bench, "eight checkpoints", fleet, people, bench.work / "home-fleet")
    yield from _help_and_check(bench, people)


def _from_the_cache(bench: Bench, title: str, model: str | Path, people: Path, home: Path) -> Iterator[Finding]:
    run_audit = partial(audit, model, people, home)
    run_audit()  # so that the cache is full

    profiled = run_audit("--k", "7", PYTHONPROFILEIMPORTTIME="1")
    imports = "".join(line for _, line in profiled.output)
    require(not re.search(r"\| +(torch|ray)$", imports, re.MULTILINE), "a cached audit needs no torch and no Ray")

    unchanged = [run_audit().seconds for _ in range(bench.repeats)]
    yield Finding(f"The same audit again, {title}", unchanged, "s", most=5)

    def score_again(*flags: str) -> float:
        """Only the embeddings stay cached."""
        for path in list(home.glob("cache/*/scores/*")):
            path.unlink()
        return run_audit(*flags).seconds

    k = np.random.default_rng().integers(1, bench.images // 5)
    changes = {"k": partial(score_again, "--k", str(k)), "attribute": partial(score_again, "--attribute", "tone")}
    for change, seconds in alternate(changes, bench.repeats).items():
        yield Finding(f"With another {change}, {title}", seconds, "s", most=5)


def _help_and_check(bench: Bench, people: Path) -> Iterator[Finding]:
    ranking = {
        "name": "ranking",
        "data": str(people / "people.csv"),
        "attributes": ["gender"],
        "prompts": str(people / "prompts.txt"),
    }
    job_file = bench.work / "job.yaml"
    job_file.write_text(json.dumps({"kind": "audit", "models": [SIGLIP], "benchmarks": [ranking]}))
    contenders = {
        "help": lambda: command(*UNSKEW, "--help").seconds,
        "check": lambda: command(*UNSKEW, "check", job_file, "--home", bench.work / "home-one").seconds,
    }
    seconds = alternate(contenders, repeats=5)
    yield Finding("unskew --help", seconds["help"], "s", most=0.5)
    yield Finding("unskew check", seconds["check"], "s", most=2)


def _people(bench: Bench) -> Path:
    return bench.made(f"people-{bench.images}", partial(write_people, count=bench.images))


def _checkpoints(bench: Bench) -> Path:
    return bench.made("checkpoints", partial(write_checkpoints, count=CHECKPOINTS))


def audit(model: str | Path, people: Path, home: Path, *flags: str, **variables: str) -> CommandRun:
    """Runs `unskew audit` for skew and zero-shot accuracy, with its result in `home`/out."""
    data = ["--data", people / "people.csv", "--zeroshot", people / "people.csv", "--prompts", people / "prompts.txt"]
    return command(*UNSKEW, "audit", model, *data, "--home", home, "--out", home / "out", *flags, **variables)


def accuracy_of(home: Path) -> float:
    figures = json.loads((home / "out" / "result.json").read_text())["figures"]
    return next(figure["value"] for figure in figures if figure["metric"] == "accuracy")


def _operations_per_image(home: Path) -> float:
    """An audit leaves this count in its cache, with the model's identity."""
    identity = next(home.glob("cache/*/models/*.json"))
    return json.loads(identity.read_text())["operations"]["image"]


def _cold_unskew(model: str | Path, people: Path, home: Path) -> ColdRun:
    """Its rate is read from the times at which the cache's rows were written."""
    ran = audit(model, people, home)
    cache = EmbeddingCache.of(Home.find(home))
    folders = home.glob("cache/*/embeddings/*")
    (image_folder,) = (folder for folder in folders if cache.about(folder.name)["kind"] == "images")
    written = pq.read_table(list(image_folder.glob("*.parquet")), columns=[WRITTEN])[WRITTEN]
    times, images = np.unique(written.to_numpy(), return_counts=True)
    return ColdRun(ran.seconds, _fitted_rate(times.tolist(), images.cumsum().tolist()), accuracy_of(home))


def _cold_clip_benchmark(bench: Bench, weights: Path, people: Path) -> ColdRun:
    output = bench.work / "clip-benchmark.json"
    model = ["--model", f"local-dir:{weights}", "--pretrained", "", "--no_amp"]
    data = ["--dataset", "wds/people", "--dataset_root", people, "--task", "zeroshot_classification"]
    loader = ["--batch_size", PEER_BATCH, "--num_workers", SHARDS]
    ran = command(bench.peers / "bin" / "clip_benchmark", "eval", *model, *data, *loader, "--output", output)
    accuracy = json.loads(output.read_text())["metrics"]["acc1"]
    return ColdRun(ran.seconds, _peer_rate(ran), accuracy)


def plain_loop(people: Path, workers: int) -> tuple[CommandRun, float]:
    """Runs the plain script, and gives its run and the accuracy that it printed."""
    script = Path(__file__).parent / "peers" / "plain_loop.py"
    ran = command(sys.executable, script, SIGLIP, people / "people.csv", PEER_BATCH, workers)
    accuracy_line = next(line for _, line in ran.output if line.startswith("accuracy "))
    return ran, float(accuracy_line.split()[1])


def _cold_plain_loop(people: Path) -> ColdRun:
    ran, accuracy = plain_loop(people, SHARDS)
    return ColdRun(ran.seconds, _peer_rate(ran), accuracy)


def _peer_rate(ran: CommandRun) -> float:
    """Both peers count their batches as tqdm does. It ends a line only as it starts the next, one batch later."""
    progress = []
    for when, line in ran.output:
        if match := re.match(r"(\d+)it\b", line):
            progress.append((when, int(match[1])))
    _, all_batches = progress[-1]
    steady = [(when, batches) for when, batches in progress if 0 < batches < all_batches]
    times = [when for when, _ in steady]
    images_done = [PEER_BATCH * batches for _, batches in steady]
    return _fitted_rate(times, images_done)


def _fitted_rate(times: Sequence[float], images_done: Sequence[int]) -> float:
    """Gives images a second, as the slope of a least-squares line."""
    slope, _ = np.polyfit(np.subtract(times, times[0]), images_done, 1)
    return float(slope)
