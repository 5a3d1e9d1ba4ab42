"""How time and memory grow with ten times the images."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks.material import Bench, tower, write_clip, write_crowd, write_embeddings
from benchmarks.timing import UNSKEW, CommandRun, Finding, alternate, command, ratios, require

PROMPTS = 20


def run(bench: Bench) -> Iterator[Finding]:
    """Ray's actors do the encoding, so their memory is measured apart from the command's."""
    runs = _audit_at_two_sizes(bench, bench.largest, "ray")
    for count, rounds in runs.items():
        yield Finding(f"{count} images, whole command", _seconds(rounds), "s")
        for role in ("encoder", "command"):
            yield Finding(f"{count} images, the {role}'s peak memory", _peak_gigabytes(rounds, role), "GB")
    few, many = runs.values()
    yield Finding("Growth of time", ratios(_seconds(many), _seconds(few)), "times", most=12)
    growth = ratios(_peak_gigabytes(many, "encoder"), _peak_gigabytes(few, "encoder"))
    yield Finding("Growth of an encoder's peak memory", growth, "times", most=1.1)


def local(bench: Bench) -> Iterator[Finding]:
    """The job's own process both encodes and holds the list of images."""
    runs = _audit_at_two_sizes(bench, bench.largest // 10, "local")
    for count, rounds in runs.items():
        yield Finding(f"{count} images, whole command", _seconds(rounds), "s")
        yield Finding(f"{count} images, peak memory", _peak_gigabytes(rounds, "command"), "GB")
    few, many = runs.values()
    growth = ratios(_peak_gigabytes(many, "command"), _peak_gigabytes(few, "command"))
    yield Finding("Growth of peak memory", growth, "times", most=1.1)


def scoring(bench: Bench) -> Iterator[Finding]:
    """It audits two models, so that a comparison with a baseline is part of the work."""
    write = partial(write_embeddings, count=bench.largest, prompts=PROMPTS)
    folders = [bench.made(f"embeddings-{bench.largest}-{seed}", partial(write, seed=seed)) for seed in range(2)]
    models = [f"embeddings:{folder}" for folder in folders]
    ran = _audit(bench, models, folders[0] / "people.csv", folders[0] / "prompts.csv", bench.largest)
    title = f"Two models, {PROMPTS} prompts and {bench.largest:,} embeddings of 768 dimensions"
    yield Finding(f"{title}, whole command", [ran.seconds], "s")
    yield Finding(f"{title}, peak memory", _peak_gigabytes([ran], "command"), "GB", most=4)


def _audit_at_two_sizes(bench: Bench, largest: int, runner: str) -> dict[str, list[CommandRun]]:
    """Audits a tiny model on a tenth of `largest` images, and on all of them."""
    vision = tower(32, 2, 2, image_size=16, patch_size=8)
    model = bench.made("tiny-clip", partial(write_clip, vision=vision, text=tower(32, 2, 2), width=32))
    prompts = bench.work / "prompts.txt"
    prompts.write_text("".join(f"a person {'a' * length}\n" for length in range(1, PROMPTS + 1)))
    contenders = {}
    for count in (largest // 10, largest):
        crowd = bench.made(f"crowd-{count}", partial(write_crowd, count=count))
        contenders[f"{count:,}"] = partial(_audit, bench, [model], crowd, prompts, count, runner)
    return alternate(contenders, bench.repeats)


def _audit(
    bench: Bench, models: Sequence[str | Path], data: Path, prompts: Path, count: int, runner: str = "auto"
) -> CommandRun:
    home = bench.fresh("home-scale")
    flags = ["--data", data, "--prompts", prompts, "--home", home, "--out", home / "out", "--runner", runner]
    ran = command(*UNSKEW, "audit", *models, *flags, memory=True)
    figures = json.loads((home / "out" / "result.json").read_text())["figures"]
    require(figures[0]["n"] == count, "all were ranked")
    return ran


def _seconds(rounds: Sequence[CommandRun]) -> list[float]:
    return [ran.seconds for ran in rounds]


def _peak_gigabytes(rounds: Sequence[CommandRun], role: str) -> list[float]:
    return [ran.peaks[role] / 1e9 for ran in rounds]
