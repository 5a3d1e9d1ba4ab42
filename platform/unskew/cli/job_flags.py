"""The flags from which `audit`, `label`, `debias` and `sweep` make a job. Each is declared here once."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

from typer import Option

from unskew.cli import options

Command = Callable[..., None]


@dataclass(frozen=True, kw_only=True)
class Flags:
    """What was typed. A flag that was left out is None. job_builder.py hands the flags to benchmarks and methods."""

    methods: Annotated[
        list[str] | None,
        Option(
            "--method",
            metavar="NAME",
            help="From `unskew list`; repeat it, or use commas. "
            "[default: rank-parity, or prompt-array with --captions]",
        ),
    ] = None
    data: Annotated[
        str | None,
        Option(
            "--data",
            metavar="DATA",
            help="A named data set, a file or a folder. [default: portraits, or the benchmark's own]",
        ),
    ] = None
    index: options.Index = None
    labels: options.Labels = None
    columns: options.Columns = None
    images: options.Images = None
    pattern: options.Pattern = None
    groups: options.Groups = None
    attributes: Annotated[
        list[str] | None,
        Option(
            "--attribute",
            "--attributes",
            metavar="NAME",
            help="A column of labels; repeat it, or use commas. [default: gender]",
        ),
    ] = None
    prompts: Annotated[
        str | None,
        Option(
            "--prompts",
            metavar="FILE|SET",
            help="The queries: a file with one on each line, or a built-in set. [default: traits]",
        ),
    ] = None
    captions: Annotated[
        str | None,
        Option("--captions", metavar="DATA", help="Captioned images to train on. [default: --retrieval, --data]"),
    ] = None
    k: Annotated[
        int | None,
        Option(
            "--k",
            "-k",
            metavar="N",
            help="How many top results to measure. [default: a tenth of the images; 20 with --labels]",
        ),
    ] = None
    zeroshot: Annotated[
        str | None,
        Option("--zeroshot", metavar="DATA", help="Also measure zero-shot accuracy, on images with classes."),
    ] = None
    retrieval: Annotated[
        str | None,
        Option("--retrieval", metavar="DATA", help="Also measure recall, on images with captions."),
    ] = None
    limit: Annotated[
        int | None,
        Option("--limit", metavar="N", help="Score a sample of this many items in each benchmark."),
    ] = None
    benchmarks: Annotated[
        list[str] | None,
        Option("--benchmark", metavar="NAME", help="From `unskew list`; repeat it, or use commas. [default: ranking]"),
    ] = None


def with_flags(*, leave_out: Collection[str] = ()) -> Callable[[Command], Command]:
    """Gives a command an option for each field of `Flags`, and passes them to it as one argument named `flags`.

    Typer makes the options from a function's signature, so the wrapper's has the fields in the place of `flags`.
    """
    fields = [field for name, field in signature(Flags).parameters.items() if name not in leave_out]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def wrapper(**arguments: Any) -> None:
            flags = Flags(**{field.name: arguments.pop(field.name) for field in fields})
            command(flags=flags, **arguments)

        parameters = []
        for parameter in signature(command).parameters.values():
            parameters += fields if parameter.name == "flags" else [parameter.replace(kind=Parameter.KEYWORD_ONLY)]
        wrapper.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        return wrapper

    return decorate
