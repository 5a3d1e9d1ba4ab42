"""Options that several commands share, and the job that the flags of `audit`, `debias` and `sweep` stand for."""

from typing import Annotated, Any, Literal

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

Data = Annotated[str, Option("--data", help="Pictures of people: a named set, a table or a folder.")]
Columns = Annotated[
    list[str] | None, Option("--column", metavar="NAME=THEIRS", help="What the table calls a column: file=Photo.")
]
Attributes = Annotated[
    list[str] | None,
    Option("--attribute", "--attributes", help="A column of the data; repeat it, or use commas. [default: gender]"),
]
Prompts = Annotated[str, Option("--prompts", help="A built-in prompt set, or a file.")]
K = Annotated[int | None, Option("--k", "-k", help="How deep to look into a ranking. [default: a tenth of the data]")]
ZeroShot = Annotated[str | None, Option("--zeroshot", metavar="DATA", help="Measure accuracy on these classes.")]
Retrieval = Annotated[str | None, Option("--retrieval", metavar="DATA", help="Measure recall on these captions.")]
Limit = Annotated[int | None, Option("--limit", help="Score a sample of this many pictures in each benchmark.")]

Benchmarks = Annotated[
    list[str] | None,
    Option("--benchmark", metavar="NAME", help="In the place of the ranking, such as seat, perplexity or stories."),
]

Methods = Annotated[
    list[str] | None,
    Option("--method", help="From `unskew list`; repeat it, or use commas. [default: prompt-array]"),
]
Captions = Annotated[
    str | None,
    Option("--captions", metavar="DATA", help="Captioned pictures to train on. [default: --retrieval, --data]"),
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


def benchmarks(
    data: str,
    columns: list[str] | None,
    attributes: list[str] | None,
    prompts: str,
    k: int | None,
    zeroshot: str | None,
    retrieval: str | None,
    limit: int | None,
) -> list[dict[str, Any]]:
    """The ranking first, or VisoGender on its own data. The portraits' classes give them a utility figure."""
    if not zeroshot and not retrieval and data in ("portraits", "portraits-small"):
        zeroshot = data
    mapped = {"ref": data, "columns": mapping(columns)} if columns else data
    ranking: dict[str, Any] = {
        "name": "ranking",
        "data": mapped,
        "attributes": ",".join(attributes or ["gender"]),
        "prompts": prompts,
        "k": k,
    }
    asked = {"zeroshot": zeroshot, "retrieval": retrieval}
    utility = [{"name": name, "data": mapped if on == data else on} for name, on in asked.items() if on]
    first = {"name": "visogender", "data": data} if data == "visogender" else ranking
    return [{**benchmark, "limit": limit} for benchmark in (first, *utility)]


def named(names: list[str] | None, limit: int | None) -> list[dict[str, Any]]:
    """Benchmarks at their default settings."""
    each = [name.strip() for name in ",".join(names).split(",")] if names else []
    return [{"name": name} | ({"limit": limit} if limit and name not in ("seat", "stories") else {}) for name in each]


def methods(names: list[str] | None, measured: list[dict[str, Any]], captions: str | None) -> list[dict[str, Any]]:
    """Methods that learn on the data, attributes and prompts of the ranking, as far as each has such settings."""
    from unskew.methods import METHODS

    ranking, last = measured[0], measured[-1]
    known: dict[str, Any] = {key: ranking[key] for key in ("data", "attributes", "prompts") if key in ranking}
    if pictures := captions or (last if last["name"] == "retrieval" else ranking).get("data"):
        known["captions"] = pictures
    if known.get("prompts") == "traits":  # each method has its own default
        del known["prompts"]
    found, used = [], False
    for name in (name.strip() for name in ",".join(names or ["prompt-array"]).split(",")):
        settings = METHODS[name.lower()].model_fields if name.lower() in METHODS else {}
        own = {key: value for key, value in known.items() if key in settings}
        if "captions_per_image" in settings and pictures:  # it learns from captioned pictures alone
            own["data"] = known["captions"]
        found.append({"name": name} | own)
        used |= not settings or "captions" in settings or "captions_per_image" in settings
    if captions and not used:
        raise InputError("--captions is for methods that train on captions, and none of these does")
    return found
