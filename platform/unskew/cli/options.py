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

Columns = Annotated[
    list[str] | None, Option("--column", metavar="NAME=THEIRS", help="What the table calls a column: file=Photo.")
]
Register = Annotated[str | None, Option("--register", metavar="NAME", help="Register the model in MLflow.")]


def with_runner(changes: list[str] | None, runner: str | None) -> list[str]:
    """`--runner` is short for a change of `resources.runner`."""
    if runner is None:
        return changes or []
    return [*(changes or []), f"resources.runner={runner}"]


def column_names(columns: list[str] | None) -> dict[str, str]:
    """Reads the values of `--column`. For each name that the job uses, it gives the name that the table has."""
    names = {}
    for pair in columns or []:
        if "=" not in pair:
            raise InputError(f"--column {pair}: write NAME=THEIRS, such as file=Photo")
        in_job, _, in_table = pair.partition("=")
        names[in_job] = in_table
    return names
