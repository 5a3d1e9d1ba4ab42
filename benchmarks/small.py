"""A small audit on real SigLIP, where starting up is much of the time: from cold, and then from the cache."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.encoding import accuracy_of, audit, plain_loop
from benchmarks.material import SIGLIP, Bench, write_people
from benchmarks.timing import Finding, alternate, ceiling, command, ratios, require

IMAGES = 60
ROUNDS_FROM_CACHE = 9


def run(bench: Bench) -> Iterator[Finding]:
    from huggingface_hub import snapshot_download

    snapshot_download(SIGLIP)  # or whichever contender came first would be timed on it
    people = bench.made(f"people-{IMAGES}", partial(write_people, count=IMAGES))
    yield Finding("Matrix-product ceiling", [ceiling() / 1e9], "GFLOP/s")
    yield from _from_cold(bench, people)
    yield from _from_the_cache(bench.work / "home-small", people)


def _from_cold(bench: Bench, people: Path) -> Iterator[Finding]:
    """Each audit has a new home, so it also hashes the model's towers and creates MLflow's database."""

    def unskew() -> tuple[float, float]:
        home = bench.fresh("home-small")
        seconds = audit(SIGLIP, people, home).seconds
        require(_work_of(home)["images_encoded"] == IMAGES, "a cold audit encodes every image")
        return seconds, accuracy_of(home)

    def plain() -> tuple[float, float]:
        ran, accuracy = plain_loop(people, workers=0)
        return ran.seconds, accuracy

    runs = alternate({"unskew": unskew, "plain script": plain}, bench.repeats)
    accuracies = {round(accuracy, 6) for rounds in runs.values() for _, accuracy in rounds}
    require(len(accuracies) == 1, f"the accuracies agree: {accuracies}")
    times = {name: [seconds for seconds, _ in rounds] for name, rounds in runs.items()}
    for name, seconds in times.items():
        yield Finding(f"{IMAGES} images from cold, {name}", seconds, "s")
    slowdowns = ratios(times["unskew"], times["plain script"])
    yield Finding("Against the plain script", slowdowns, "times as long", most=1.25)


def _from_the_cache(home: Path, people: Path) -> Iterator[Finding]:
    def unskew() -> float:
        seconds = audit(SIGLIP, people, home).seconds
        require(not any(_work_of(home).values()), "a cached audit encodes nothing")
        return seconds

    def mlflow() -> float:
        return command(sys.executable, "-c", "import mlflow", MLFLOW_DISABLE_TELEMETRY="true").seconds

    times = alternate({"The same audit again": unskew, "import mlflow": mlflow}, ROUNDS_FROM_CACHE)
    for name, seconds in times.items():
        yield Finding(name, seconds, "s")
    slowdowns = ratios(times["The same audit again"], times["import mlflow"])
    yield Finding("Against importing MLflow", slowdowns, "times as long", most=1.5)


def _work_of(home: Path) -> dict[str, int]:
    return json.loads((home / "out" / "result.json").read_text())["work"]
