"""The commands that look after a home and a cluster."""

import json
import sys
from contextlib import redirect_stdout
from typing import Annotated

from typer import Option, Typer

from unskew.cli import options as o
from unskew.errors import InputError

app = Typer()
k8s = Typer(no_args_is_help=True, help="Run jobs on Kubernetes.")
app.add_typer(k8s, name="k8s")


@app.command()
def cache(
    delete: Annotated[bool, Option("--delete", help="Delete what meets every condition given.")] = False,
    model: Annotated[list[str] | None, Option("--model", metavar="MODEL", help="With its variants.")] = None,
    data: Annotated[list[str] | None, Option("--data", metavar="DATA", help="For its images and captions.")] = None,
    item: Annotated[list[str] | None, Option("--item", metavar="FILE|TEXT", help="One image, or one text.")] = None,
    days: Annotated[float | None, Option("--older-than", metavar="DAYS", min=0, help="Written that long ago.")] = None,
    everything: Annotated[bool, Option("--all", help="With no condition.")] = False,
    home: o.HomeDir = None,
    data_dir: o.DataDir = None,
    as_json: o.Json = False,
) -> None:
    """Show the cache's sizes, or delete from it."""
    from unskew.data.source import Data
    from unskew.engine.cache.maintenance import contents
    from unskew.jobs.cache import delete as delete_from_cache
    from unskew.jobs.spec.model_ref import ModelRef
    from unskew.report.checks import show_cache
    from unskew.report.terminal import Terminal
    from unskew.settings import validate
    from unskew.storage.home import Home

    conditions = bool(model or data or item or days is not None)
    if delete != (conditions or everything) or (conditions and everything):
        raise InputError("--delete goes with either --all, or some of --model, --data, --item and --older-than")
    found, deleted = Home.find(home, data_dir), {}
    with redirect_stdout(sys.stderr):
        if delete:
            models = [validate(ModelRef, ref, "--model") for ref in model or []]
            sets = [validate(Data, {"ref": ref, "download": False}, "--data") for ref in data or []]
            deleted = {"deleted": delete_from_cache(found, models, sets, item or [], days)}
        held = contents(found) | deleted
    print(json.dumps(held, indent=2)) if as_json else show_cache(Terminal(), held)


@k8s.command()
def render(
    job: o.JobFile,
    schedule: Annotated[str | None, Option(metavar="CRON", help="Run it again and again, by UTC.")] = None,
    name: Annotated[str | None, Option(help="[default: the job file's]")] = None,
    namespace: str = "unskew",
    image: Annotated[str | None, Option(help="Built from k8s/Dockerfile. [default: unskew:VERSION-cpu]")] = None,
    gpu: Annotated[bool, Option("--gpu", help="Give each worker a GPU, though the job asks for none.")] = False,
    workers: Annotated[int | None, Option(help="The most worker pods. [default: from the job]")] = None,
    hours: Annotated[float, Option(help="The deadline of a run.")] = 12,
    volume: Annotated[list[str] | None, Option(metavar="CLAIM:/PATH", help="A volume for every pod.")] = None,
    changes: o.Changes = None,
    home: Annotated[str | None, Option(metavar="DIR", help="[default: the cluster's]")] = None,
    data_dir: Annotated[str | None, Option(metavar="DIR", help="[default: the cluster's]")] = None,
) -> None:
    """Print a RayJob that is sized from the job, with the job's small local files."""
    import yaml

    from unskew.deploy import kubernetes
    from unskew.settings import validate

    given = {"name": name or kubernetes.name_for(job), "namespace": namespace, "image": image, "schedule": schedule}
    more = {"gpu": gpu, "workers": workers, "hours": hours, "volume": volume or (), "home": home, "data_dir": data_dir}
    manifests = kubernetes.render(job, changes or [], validate(kubernetes.Placement, given | more, ""))
    print("# Use kubectl apply --server-side, or create: the files may be too large for a plain apply.")
    print(yaml.safe_dump_all(manifests, sort_keys=False), end="")
