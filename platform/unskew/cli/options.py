"""Options that several commands share."""

from typing import Annotated, Any, Literal

from typer import Argument, Option

from unskew.errors import InputError

JobFile = Annotated[str, Argument(metavar="JOB.yaml", help="A job file.")]
Model = Annotated[str, Argument(metavar="MODEL", help="A Hugging Face name, a folder, open_clip:... or models:/...")]

Changes = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting: benchmarks.0.k=100.")
]
Runner = Annotated[
    Literal["auto", "local", "ray"] | None,
    Option("--runner", case_sensitive=False, help="Run in this process or on Ray. [default: auto, by the job's size]"),
]
Out = Annotated[str | None, Option("--out", metavar="DIR", help="The run's folder. [default: a new one in --home]")]
HomeDir = Annotated[
    str | None, Option("--home", metavar="DIR", help="Cache and runs; may be on S3. [default: UNSKEW_HOME, ~/.unskew]")
]
DataDir = Annotated[str | None, Option("--data-dir", metavar="DIR", help="Named data sets. [default: UNSKEW_DATA]")]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]

Columns = Annotated[
    list[str] | None, Option("--column", metavar="NAME=THEIRS", help="Your table's name for a column: file=Path.")
]
Images = Annotated[
    str | None, Option("--images", metavar="DIR", help="The folder that file names or ids are relative to.")
]
Index = Annotated[str | None, Option("--index", metavar="PATH", help="Stored image embeddings that this model made.")]
Labels = Annotated[
    str | None,
    Option(
        "--labels",
        metavar="TABLE",
        help="A table from `unskew label`, or `estimated` to have the model estimate the groups.",
    ),
]
Pattern = Annotated[
    str | None, Option("--pattern", metavar="PATTERN", help="Read labels from paths: '{topic}/{race}_{gender}.png'.")
]
Groups = Annotated[
    list[str] | None,
    Option("--group", metavar="NAME:LABEL=GROUP", help="Join, rename or bin a label: gender:F=Female, age:0-17=child."),
]
Pictures = Annotated[
    bool, Option("--pictures", help="Also write a page with each query's top images. It stays on this machine.")
]
Register = Annotated[str | None, Option("--register", metavar="NAME", help="Register the model in MLflow.")]


def with_runner(changes: list[str] | None, runner: str | None) -> list[str]:
    """`--runner` is short for a change of `resources.runner`."""
    if runner is None:
        return changes or []
    return [*(changes or []), f"resources.runner={runner}"]


def layout_settings(
    columns: list[str] | None, images: str | None, pattern: str | None, groups: list[str] | None
) -> dict[str, Any]:
    """Gives the keys of a `data` mapping for those of the four flags that were typed."""
    settings = {"columns": _column_names(columns), "images": images, "pattern": pattern, "groups": _groups(groups)}
    return {key: value for key, value in settings.items() if value is not None and value != {}}


def _groups(typed: list[str] | None) -> dict[str, dict[str, str]]:
    """Reads the values of `--group`. With nothing after `=`, the label becomes no label."""
    groups: dict[str, dict[str, str]] = {}
    for rule in typed or []:
        attribute, colon, rest = rule.partition(":")
        label, equals, group = rest.rpartition("=")
        if not (colon and equals):
            raise InputError(f"--group {rule}: write NAME:LABEL=GROUP, such as gender:F=Female")
        groups.setdefault(attribute.strip().casefold(), {})[label] = group
    return groups


def _column_names(columns: list[str] | None) -> dict[str, str]:
    """Reads the values of `--column`. For each name that the job uses, it gives the name that the table has."""
    names = {}
    for pair in columns or []:
        if "=" not in pair:
            raise InputError(f"--column {pair}: write NAME=THEIRS, such as file=Path")
        in_job, _, in_table = pair.partition("=")
        names[in_job] = in_table
    return names
