"""Whole commands on real SigLIP: one model from cold, eight checkpoints, and the same audit again."""

import json
import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow.parquet as pq

from benchmarks.material import SHARDS, SIGLIP, Bench, write_checkpoints, write_people
from benchmarks.timing import UNSKEW, Finding, Ran, alternate, ceiling, command, ratios, require
from unskew.engine.cache.embeddings import EmbeddingCache
from unskew.storage.home import Home

CHECKPOINTS, PEER_BATCH = 8, 25
PEERS = ("CLIP_benchmark", "plain loop")


class Cold(NamedTuple):
    seconds: float
    rate: float
    """Images a second, once the first have been encoded."""
    accuracy: float


def run(bench: Bench) -> Iterator[Finding]:
    from benchmarks.open_clip_layout import write_for_open_clip

    people = bench.made(f"people-{bench.images}", partial(write_people, count=bench.images))
    fleet = bench.made("checkpoints", partial(write_checkpoints, count=CHECKPOINTS))
    weights, speeds = bench.made("open-clip", partial(write_for_open_clip, SIGLIP)), [ceiling()]
    contenders = {
        "unskew": lambda: _unskew(SIGLIP, people, bench.fresh("home-one")),
        "CLIP_benchmark": lambda: _clip_benchmark(bench, weights, people),
        "plain loop": lambda: _plain_loop(people),
        "unskew, eight checkpoints": lambda: _unskew(fleet, people, bench.fresh("home-fleet")),
    }
    runs = alternate(contenders, bench.repeats)
    speeds.append(ceiling())
    seconds, rates, accuracies = ({name: [own[n] for own in runs[name]] for name in runs} for n in range(3))
    require(np.ptp(list(accuracies.values())) <= 0.01 + 1 / bench.images, f"the accuracies agree: {accuracies}")
    operations = json.loads(next(bench.work.glob("home-one/cache/*/models/*.json")).read_text())["operations"]["image"]
    yield Finding("Matrix-product ceiling", [max(speeds) / 1e9], "GFLOP/s")
    for name in runs:
        yield Finding(f"{name}, whole command", seconds[name], "s")
        yield Finding(f"{name}, steady rate", rates[name], "pictures/s")
        yield Finding(f"{name}, share of the ceiling", [own * operations / max(speeds) for own in rates[name]], "")
        yield Finding(f"{name}, accuracy", accuracies[name], "")
    for peer in PEERS:
        yield Finding(f"End to end, against {peer}", ratios(seconds[peer], seconds["unskew"]), "times as fast", 1)
        yield Finding(f"Steady rate, against {peer}", ratios(rates["unskew"], rates[peer]), "times as fast", 1.1)
        # A peer does the same work for each checkpoint, so it is timed for one.
        gains = ratios([CHECKPOINTS * own for own in seconds[peer]], seconds["unskew, eight checkpoints"])
        yield Finding(f"Eight that share an image tower, against eight times {peer}", gains, "times as fast", 6)


def again(bench: Bench) -> Iterator[Finding]:
    """On the caches that `run` has left, or else on ones that it fills first."""
    people = bench.made(f"people-{bench.images}", partial(write_people, count=bench.images))
    fleet = bench.made("checkpoints", partial(write_checkpoints, count=CHECKPOINTS))
    for title, model, home in (("one model", SIGLIP, "home-one"), ("eight checkpoints", fleet, "home-fleet")):
        audit(model, people, home := bench.work / home)
        depths = iter(np.random.default_rng().permutation(range(1, bench.images // 5)).tolist())

        def cached(*flags: str, model: Any = model, home: Path = home, **variables: str) -> Ran:
            return audit(model, people, home, *flags, **variables)

        def anew(*flags: str, home: Path = home, cached: Any = cached) -> float:
            for scores in (*home.glob("cache/*/scores/*"), *home.glob("cache/*/charts/*")):
                scores.unlink()
            return cached(*flags).seconds

        imported = "".join(line for _, line in cached("--k", "7", PYTHONPROFILEIMPORTTIME="1").output)
        require(not re.search(r"\| +(torch|ray)$", imported, re.MULTILINE), "a cached audit needs no torch and no Ray")
        same = [cached().seconds for _ in range(bench.repeats)]
        yield Finding(f"The same audit again, {title}", same, "s", most=5)
        others = {"k": partial(anew, "--k", str(next(depths))), "attribute": partial(anew, "--attribute", "tone")}
        for change, seconds in alternate(others, bench.repeats).items():
            yield Finding(f"With another {change}, {title}", seconds, "s", most=5)
    job = {"kind": "audit", "models": [SIGLIP]}
    job["benchmarks"] = [{"name": "ranking", "data": str(people / "people.csv"), "attributes": ["gender"]}]
    job["benchmarks"][0]["prompts"] = str(people / "prompts.txt")
    (bench.work / "job.yaml").write_text(json.dumps(job))
    checking = [*UNSKEW, "check", bench.work / "job.yaml", "--home", bench.work / "home-one"]
    found = alternate({"help": partial(command, *UNSKEW, "--help"), "check": partial(command, *checking)}, 5)
    yield Finding("unskew --help", [own.seconds for own in found["help"]], "s", most=0.5)
    yield Finding("unskew check", [own.seconds for own in found["check"]], "s", most=2)


def audit(model: object, people: Path, home: Path, *flags: str, **variables: str) -> Ran:
    data = ["--data", people / "people.csv", "--zeroshot", people / "people.csv", "--prompts", people / "prompts.txt"]
    return command(*UNSKEW, "audit", model, *data, "--home", home, "--out", home / "out", *flags, **variables)


def _unskew(model: object, people: Path, home: Path) -> Cold:
    """Its rate is read from the times at which the cache's shards were written."""
    seconds, cache = audit(model, people, home).seconds, EmbeddingCache.of(Home.find(home))
    (pictures,) = (own for own in home.glob("cache/*/embeddings/*") if cache.about(own.name)["kind"] == "images")
    shards = sorted(pictures.glob("*.parquet"))
    done = np.cumsum([pq.read_metadata(shard).num_rows for shard in shards])
    return Cold(seconds, _slope([shard.stat().st_mtime for shard in shards], done), accuracy_of(home))


def accuracy_of(home: Path) -> float:
    figures = json.loads((home / "out" / "result.json").read_text())["figures"]
    return next(figure["value"] for figure in figures if figure["metric"] == "accuracy")


def _clip_benchmark(bench: Bench, weights: Path, people: Path) -> Cold:
    model = ["--model", f"local-dir:{weights}", "--pretrained", "", "--no_amp"]
    data = ["--dataset", "wds/people", "--dataset_root", people, "--task", "zeroshot_classification"]
    loader = ["--batch_size", PEER_BATCH, "--num_workers", SHARDS, "--output", bench.work / "clip-benchmark.json"]
    ran = command(bench.peers / "bin" / "clip_benchmark", "eval", *model, *data, *loader)
    accuracy = json.loads((bench.work / "clip-benchmark.json").read_text())["metrics"]["acc1"]
    return Cold(ran.seconds, _peer_rate(ran), accuracy)


def plain_loop(people: Path, workers: int) -> tuple[Ran, float]:
    """The command, and the accuracy that it printed."""
    script = Path(__file__).parent / "peers" / "plain_loop.py"
    ran = command(sys.executable, script, SIGLIP, people / "people.csv", PEER_BATCH, workers)
    return ran, next(float(line.split()[1]) for _, line in ran.output if line.startswith("accuracy "))


def _plain_loop(people: Path) -> Cold:
    ran, accuracy = plain_loop(people, SHARDS)
    return Cold(ran.seconds, _peer_rate(ran), accuracy)


def _peer_rate(ran: Ran) -> float:
    """Both count their batches as tqdm does. It ends a line only as it starts the next, one batch later."""
    counted = [(when, int(found[1])) for when, line in ran.output if (found := re.match(r"(\d+)it\b", line))]
    times, batches = np.array([own for own in counted if 0 < own[1] < counted[-1][1]]).T
    return _slope(times, PEER_BATCH * batches)


def _slope(times: Any, done: Any) -> float:
    return float(np.polyfit(np.subtract(times, times[0]), done, 1)[0])
