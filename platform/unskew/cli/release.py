"""The commands that come after an audit: promote, roll back, export and report."""

import json
import sys
from contextlib import redirect_stdout
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from unskew.cli import options as o
from unskew.cli.running import REFUSED, exit_if_refused, run_and_show
from unskew.errors import InputError
from unskew.storage.paths import Place

app = Typer()

Name = Annotated[str, Argument(metavar="NAME[@ALIAS]", help="A registered model.")]
Alias = Annotated[str | None, Option("--alias", help="Such as candidate or staging. [default: champion]")]
Reindex = Annotated[
    bool, Option("--reindex", help="Accept that the image embeddings change, and that an index must be rebuilt.")
]
File = Annotated[str | None, Option(metavar="FILE", help="Write this form too.")]


@app.command()
def promote(
    candidate: Annotated[str, Argument(metavar="CANDIDATE", help="models:/NAME/VERSION, or a promote job file.")],
    policy: Annotated[
        str | None, Option(metavar="JOB.yaml", help="Benchmarks and rules. [default: its audit's, the default policy]")
    ] = None,
    alias: Alias = None,
    evidence: Annotated[list[str] | None, Option(metavar="RUN", help="A run that must match what is judged.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Judge it, and move nothing.")] = False,
    override: Annotated[str | None, Option(metavar="REASON", help="Promote whatever the verdict, on record.")] = None,
    reindex: Reindex = False,
    changes: o.Changes = None,
    runner: o.Runner = None,
    out: o.Out = None,
    home: o.HomeDir = None,
    data_dir: o.DataDir = None,
    as_json: o.Json = False,
) -> None:
    """Move an alias to a model, on evidence. It must be surely less biased than the holder, and no worse."""
    from unskew.settings import FromShell

    given = {"alias": alias, "dry_run": dry_run or None, "override": override, "reindex": reindex or None}
    runs = [FromShell(run) for run in evidence or []] or None
    flags = {key: value for key, value in (given | {"evidence": runs}).items() if value is not None} | {
        "kind": "promote"
    }
    if candidate.lower().endswith((".yaml", ".yml")) and not policy:
        policy = candidate
    else:
        flags["candidate"] = candidate
    exit_if_refused(run_and_show(policy or {}, o.with_runner(changes, runner), out, home, data_dir, as_json, flags))


@app.command()
def rollback(
    name: Name,
    alias: Alias = None,
    to: Annotated[int | None, Option(metavar="VERSION", help="An earlier holder. [default: the last]")] = None,
    reason: Annotated[str | None, Option(help="Why, for the history.")] = None,
    reindex: Reindex = False,
    home: o.HomeDir = None,
    as_json: o.Json = False,
) -> None:
    """Give an alias back to the version that held it before, or else to the untouched base."""
    from unskew.jobs.promote.rollback import roll_back
    from unskew.registry.names import registered
    from unskew.report.releases import show_rollback
    from unskew.report.terminal import Terminal
    from unskew.storage.home import Home

    name, alias = registered(name, alias)
    with redirect_stdout(sys.stderr):
        done = roll_back(name, alias or "champion", Home.find(home), to, reason, reindex=reindex)
    print(json.dumps(done, indent=2)) if as_json else show_rollback(Terminal(), done)
    if done["refused"]:
        raise Exit(REFUSED)


@app.command()
def history(
    name: Name,
    alias: Annotated[str | None, Option("--alias", help="[default: all]")] = None,
    home: o.HomeDir = None,
    as_json: o.Json = False,
) -> None:
    """Show promotions, refusals and rollbacks. Each has who, when, and on what evidence."""
    from unskew.registry.history import History
    from unskew.registry.names import registered
    from unskew.report.releases import show_history
    from unskew.report.terminal import Terminal
    from unskew.storage.home import Home

    name, alias = registered(name, alias)
    with redirect_stdout(sys.stderr):
        own = History(name, Home.find(home))
        events = [entry.model_dump(mode="json") for entry in own.entries(alias)]
        found = {"name": name, "aliases": own.holders(), "events": events}
    print(json.dumps(found, indent=2)) if as_json else show_history(Terminal(), found)


@app.command()
def export(
    model: o.Model,
    folder: Annotated[str, Argument(metavar="DIR", help="A new folder.")],
    home: o.HomeDir = None,
    as_json: o.Json = False,
) -> None:
    """Write a model for use without unskew, with its model card."""
    from unskew.jobs.export import export as export_model
    from unskew.jobs.spec.model_ref import ModelRef
    from unskew.report.releases import show_export
    from unskew.report.terminal import Terminal
    from unskew.settings import validate
    from unskew.storage.home import Home, local_path

    with redirect_stdout(sys.stderr):
        about = export_model(validate(ModelRef, model, "model"), local_path(folder, "DIR"), Home.find(home))
    print(json.dumps(about, indent=2)) if as_json else show_export(Terminal(), about, folder)


@app.command()
def report(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="The folders of finished runs.")],
    html: File = None,
    csv: File = None,
    markdown: File = None,
    as_json: o.Json = False,
) -> None:
    """Compare finished runs, without loading a model."""
    from unskew.report import comparison
    from unskew.report.meanings import with_meanings
    from unskew.report.page import comparison_page, page
    from unskew.report.releases import show_runs
    from unskew.report.terminal import Terminal
    from unskew.result_file import RESULT_FILE, Result
    from unskew.storage.files import atomic, place_of
    from unskew.storage.home import local_path

    places = (place_of(run.removesuffix(RESULT_FILE) or ".", "a run") for run in runs)
    folders = list(dict.fromkeys(place if place.is_remote else Place(place.local.resolve()) for place in places))
    if unfinished := [folder for folder in folders if not (folder / RESULT_FILE).is_file()]:
        raise InputError(f"{unfinished[0]} holds no {RESULT_FILE}, so it is no finished run")
    distinct = len({folder.name for folder in folders}) == len(folders)
    found = {folder.name if distinct else str(folder): with_meanings(Result(folder).parsed) for folder in folders}
    whole = comparison_page if len(found) > 1 else lambda own: page(*own.values())
    for file, form in ((html, whole), (csv, comparison.as_csv), (markdown, comparison.as_markdown)):
        if file:
            with atomic(local_path(file, "the report")) as draft:
                draft.write_text(form(found), encoding="utf-8", newline="")
    if as_json:
        print(json.dumps({run: document.as_json() for run, document in found.items()}, indent=2))
    else:
        show_runs(Terminal(), found)
