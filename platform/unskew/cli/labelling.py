"""The command that asks for labels."""

import json
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from typing import Annotated, Any

from typer import Argument, Option, Typer

from unskew.cli import options
from unskew.cli.job_flags import Flags, with_flags

app = Typer()


@app.command()
@with_flags(leave_out=("methods", "captions"))
def label(
    models: Annotated[list[str], Argument(metavar="MODEL...", help="Every model that you will audit or compare.")],
    flags: Flags,
    out: Annotated[str, Option("--out", metavar="TABLE", help="A CSV file. Its earlier rows and answers are kept.")],
    sample: Annotated[
        int, Option("--sample", min=0, show_default=False, help="Enlarge the random sample to this many images.")
    ] = 0,
    changes: options.Changes = None,
    runner: options.Runner = None,
    home: options.HomeDir = None,
    data_dir: options.DataDir = None,
    as_json: options.Json = False,
) -> None:
    """List the images of a search that need a label. It writes a table, and a page on which to fill it in."""
    from unskew.cli.job_builder import job_from
    from unskew.jobs.label import label as ask_for_labels
    from unskew.jobs.spec.reading import read_job
    from unskew.report.terminal import Terminal
    from unskew.storage.home import Home
    from unskew.storage.paths import place_of

    document = job_from("audit", flags, changes or [], models)
    with redirect_stdout(sys.stderr):
        job = read_job(document, options.with_runner(changes, runner))
        asked = ask_for_labels(job, Home.find(home, data_dir), place_of(out, "--out"), sample)
    if as_json:
        print(json.dumps(asked, indent=2))
        return
    terminal = Terminal()
    terminal.say(_summary(asked))
    terminal.notes(asked["notes"])


def _summary(asked: Mapping[str, Any]) -> str:
    points = 100 * asked["margin"]
    lines = [
        f"{asked['needed']:,} of the {asked['pool']:,} images need a label: {asked['first_pages']:,} in the top "
        f"results, {asked['guards']:,} more for queries that name a group, and a random sample of {asked['sample']:,}.",
        "Each group's share of the top results will be exact. Its share of all the images will be known to within "
        f"±{points:.1f} points, at 95% confidence, unless fewer of the images show people than it seems so far.",
    ]
    if asked["unanswered"]:
        lines.append(f"{asked['unanswered']:,} are still to be labelled. Open {asked['page']}, or fill in the table.")
    else:
        lines.append("All of them are labelled already.")
    lines.append(f"Then audit with --labels {asked['table']}")
    return "\n".join(lines)
