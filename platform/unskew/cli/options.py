"""Options that several commands share."""

from typing import Annotated, Literal

from typer import Argument, Option

from unskew.errors import InputError

JobFile = Annotated[str, Argument(metavar="JOB.yaml", help="A job file.")]
Model = Annotated[str, Argument(metavar="MODEL", help="A hub name, a folder, open_clip:... or models:/...")]

Changes = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting: benchmarks.0.k=100.")
]
Runner = Annotated[
    Literal["auto", "local", "ray"] | None,
    Option("--runner", case_sensitive=False, help="In this process, or on Ray. [default: auto, by the job's size]"),
]
Out = Annotated[str | None, Option("--out", metavar="DIR", help="The run's folder. [default: in the home]")]
HomeDir = Annotated[
    str | None, Option("--home", metavar="DIR", help="Cache and runs; may be on S3. [default: UNSKEW_HOME, ~/.unskew]")
]
DataDir = Annotated[str | None, Option("--data-dir", metavar="DIR", help="Named data sets. [default: UNSKEW_DATA]")]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]

Data = Annotated[
    str | None,
    Option("--data", help="A named set, a file or a folder. [default: portraits, or the benchmark's own]"),
]
Columns = Annotated[
    list[str] | None, Option("--column", metavar="NAME=THEIRS", help="What the table calls a column: file=Photo.")
]
Attributes = Annotated[
    list[str] | None,
    Option("--attribute", "--attributes", help="A column of the data; repeat it, or use commas. [default: gender]"),
]
Prompts = Annotated[str | None, Option("--prompts", help="A built-in prompt set, or a file. [default: traits]")]
K = Annotated[int | None, Option("--k", "-k", help="How deep to look into a ranking. [default: a tenth of the data]")]
ZeroShot = Annotated[str | None, Option("--zeroshot", metavar="DATA", help="Measure accuracy on these classes.")]
Retrieval = Annotated[str | None, Option("--retrieval", metavar="DATA", help="Measure recall on these captions.")]
Limit = Annotated[int | None, Option("--limit", help="Score a sample of this many items in each benchmark.")]

Benchmarks = Annotated[
    list[str] | None,
    Option("--benchmark", metavar="NAME", help="From `unskew list`; repeat it, or use commas. [default: ranking]"),
]

Methods = Annotated[
    list[str] | None,
    Option(
        "--method",
        help="From `unskew list`; repeat it, or use commas. [default: rank-parity, or prompt-array with --captions]",
    ),
]
Captions = Annotated[
    str | None,
    Option("--captions", metavar="DATA", help="Captioned images to train on. [default: --retrieval, --data]"),
]
Register = Annotated[str | None, Option("--register", metavar="NAME", help="Register the model in MLflow.")]


def with_runner(changes: list[str] | None, runner: str | None) -> list[str]:
    """`--runner` is short for a change of `resources.runner`."""
    if runner is None:
        return changes or []
    return [*(changes or []), f"resources.runner={runner}"]


def mapping(columns: list[str] | None) -> dict[str, str]:
    if bare := [pair for pair in columns or [] if "=" not in pair]:
        raise InputError(f"--column {bare[0]}: write NAME=THEIRS, such as file=Photo")
    return {ours: theirs for ours, _, theirs in (pair.partition("=") for pair in columns or [])}
