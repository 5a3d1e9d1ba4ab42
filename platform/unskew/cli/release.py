"""The commands that come after an audit: promote, roll back, export and report."""

import json
import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from unskew.cli import options
from unskew.cli.recording import JobCommand
from unskew.cli.running import REFUSED, exit_if_refused, run_and_show

app = Typer()

Name = Annotated[str, Argument(metavar="NAME[@ALIAS]", help="A registered model.")]
Alias = Annotated[str | None, Option("--alias", help="Such as candidate or staging. [default: champion]")]
Reindex = Annotated[
    bool, Option("--reindex", help="Accept that the image embeddings change, and that an index must be rebuilt.")
]
Trust = Annotated[bool, Option("--trust-remote-code", help="Let Python code that comes with these versions run.")]
File = Annotated[str | None, Option(metavar="FILE", help="Also write the report in this format.")]


@app.command(cls=JobCommand)
def promote(
    candidate: Annotated[str, Argument(metavar="CANDIDATE", help="models:/NAME/VERSION, or a promote job file.")],
    policy: Annotated[
        str | None, Option(metavar="JOB.yaml", help="Benchmarks and rules. [default: its audit's, the default policy]")
    ] = None,
    alias: Alias = None,
    evidence: Annotated[
        list[str] | None, Option(metavar="RUN", help="A run whose data and settings must match.")
    ] = None,
    index: options.Index = None,
    labels: options.Labels = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Give the verdict, but leave the alias as it is.")] = False,
    override: Annotated[
        str | None, Option(metavar="REASON", help="Promote whatever the verdict, and record the reason.")
    ] = None,
    reindex: Reindex = False,
    trust_remote_code: Trust = False,
    pictures: options.Pictures = False,
    changes: options.Changes = None,
    runner: options.Runner = None,
    out: options.Out = None,
    home: options.HomeDir = None,
    data_dir: options.DataDir = None,
    as_json: options.Json = False,
) -> None:
    """Release a model if it passes the gate. It must be less biased at 95% confidence, and within the utility limit."""
    from unskew.settings import FromShell

    typed: dict[str, Any] = {
        "alias": alias,
        "index": FromShell(index) if index else None,
        "labels": FromShell(labels) if labels else None,
        "dry_run": dry_run or None,
        "override": override,
        "reindex": reindex or None,
        "trust_remote_code": trust_remote_code or None,
        "pictures": pictures or None,
        "evidence": [FromShell(run) for run in evidence] if evidence else None,
    }
    settings = {key: value for key, value in typed.items() if value is not None}
    settings["kind"] = "promote"
    if candidate.lower().endswith((".yaml", ".yml")) and not policy:
        policy = candidate
    else:
        settings["candidate"] = candidate
    changes = options.with_runner(changes, runner)
    exit_if_refused(run_and_show(policy or {}, changes, out, home, data_dir, as_json, settings))


@app.command()
def rollback(
    name: Name,
    alias: Alias = None,
    to: Annotated[
        int | None, Option(metavar="VERSION", help="A version that had the alias. [default: the previous one]")
    ] = None,
    reason: Annotated[str | None, Option(help="The reason, which the history records.")] = None,
    reindex: Reindex = False,
    trust_remote_code: Trust = False,
    home: options.HomeDir = None,
    as_json: options.Json = False,
) -> None:
    """Undo a promotion. The alias returns to the previous version, or else to the original model."""
    from unskew.jobs.promote.rollback import roll_back
    from unskew.registry.history import History
    from unskew.registry.names import name_and_alias
    from unskew.report.releases import show_rollback
    from unskew.report.terminal import Terminal
    from unskew.storage.home import Home

    name, alias = name_and_alias(name, alias)
    with redirect_stdout(sys.stderr):
        done = roll_back(
            name, alias or "champion", Home.find(home), to, reason, reindex=reindex, trusted=trust_remote_code
        )
        events = [entry.model_dump() for entry in History(name, Home.find(home)).entries()]
    if as_json:
        print(json.dumps(done, indent=2))
    else:
        show_rollback(Terminal(), done, events)
    if done["refused"]:
        raise Exit(REFUSED)


@app.command()
def history(
    name: Name,
    alias: Annotated[str | None, Option("--alias", help="Show only this alias. [default: all]")] = None,
    home: options.HomeDir = None,
    as_json: options.Json = False,
) -> None:
    """Show promotions, refusals and rollbacks. Each says who did it, when, and on what evidence."""
    from unskew.registry.history import History
    from unskew.registry.names import name_and_alias
    from unskew.report.releases import show_history
    from unskew.report.terminal import Terminal
    from unskew.storage.home import Home

    name, alias = name_and_alias(name, alias)
    with redirect_stdout(sys.stderr):
        log = History(name, Home.find(home))
        events = [entry.model_dump(mode="json") for entry in log.entries(alias)]
        found = {"name": name, "aliases": log.aliases(), "events": events}
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        show_history(Terminal(), found)


@app.command()
def export(
    model: options.Model,
    folder: Annotated[str, Argument(metavar="DIR", help="A new folder.")],
    home: options.HomeDir = None,
    as_json: options.Json = False,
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
    if as_json:
        print(json.dumps(about, indent=2))
    else:
        show_export(Terminal(), about, folder)


@app.command()
def report(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="The folders of finished runs.")],
    html: File = None,
    csv: File = None,
    markdown: File = None,
    as_json: options.Json = False,
) -> None:
    """Show or compare finished runs. It loads no model."""
    from unskew.report import run_comparison
    from unskew.report.open_runs import read_runs
    from unskew.report.page import comparison_page, page
    from unskew.report.releases import show_runs
    from unskew.report.terminal import Terminal

    documents = read_runs(runs)
    if html:
        _write_report(html, comparison_page(documents) if len(documents) > 1 else page(next(iter(documents.values()))))
    if csv:
        _write_report(csv, run_comparison.as_csv(documents))
    if markdown:
        _write_report(markdown, run_comparison.as_markdown(documents))
    if as_json:
        print(json.dumps({run: document.as_json() for run, document in documents.items()}, indent=2))
    else:
        show_runs(Terminal(), documents)


def _write_report(file: str, text: str) -> None:
    from unskew.storage.home import local_path
    from unskew.storage.writing import atomic

    with atomic(local_path(file, "the report")) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
