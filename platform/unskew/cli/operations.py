"""The commands that look after a home and a cluster."""

import json
import sys
from contextlib import redirect_stdout
from typing import Annotated

from typer import Option, Typer

from unskew.cli import options
from unskew.errors import InputError

app = Typer()
k8s = Typer(no_args_is_help=True, help="Run jobs on Kubernetes.")
app.add_typer(k8s, name="k8s")


@app.command()
def cache(
    delete: Annotated[bool, Option("--delete", help="Delete what meets every condition given.")] = False,
    model: Annotated[list[str] | None, Option("--model", metavar="MODEL", help="With its variants.")] = None,
    data: Annotated[list[str] | None, Option("--data", metavar="DATA", help="For its images and captions.")] = None,
    columns: options.Columns = None,
    images: options.Images = None,
    pattern: options.Pattern = None,
    item: Annotated[list[str] | None, Option("--item", metavar="FILE|TEXT", help="One image, or one text.")] = None,
    days: Annotated[float | None, Option("--older-than", metavar="DAYS", min=0, help="Written that long ago.")] = None,
    everything: Annotated[bool, Option("--all", help="With no condition.")] = False,
    home: options.HomeDir = None,
    data_dir: options.DataDir = None,
    as_json: options.Json = False,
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

    has_conditions = bool(model or data or item or days is not None)
    if delete != (has_conditions or everything) or (has_conditions and everything):
        raise InputError("--delete goes with either --all, or some of --model, --data, --item and --older-than")
    layout = options.layout_settings(columns, images, pattern, groups=None)
    if layout and not data:
        raise InputError("--column, --images and --pattern describe --data; give that too")
    opened_home = Home.find(home, data_dir)
    deletion = {}
    with redirect_stdout(sys.stderr):
        if delete:
            models = [validate(ModelRef, ref, "--model") for ref in model or []]
            data_sets = [validate(Data, {"ref": ref, "download": False, **layout}, "--data") for ref in data or []]
            deletion["deleted"] = delete_from_cache(opened_home, models, data_sets, item or [], days)
        remaining = contents(opened_home) | deletion
    if as_json:
        print(json.dumps(remaining, indent=2))
    else:
        show_cache(Terminal(), remaining)


@k8s.command()
def render(
    job: options.JobFile,
    schedule: Annotated[str | None, Option(metavar="CRON", help="Run it again and again, by UTC.")] = None,
    name: Annotated[str | None, Option(help="[default: the job file's]")] = None,
    namespace: str = "unskew",
    image: Annotated[str | None, Option(help="Built from k8s/Dockerfile. [default: unskew:VERSION-cpu]")] = None,
    gpu: Annotated[bool, Option("--gpu", help="Give each worker a GPU, though the job asks for none.")] = False,
    workers: Annotated[int | None, Option(help="The most worker pods. [default: from the job]")] = None,
    hours: Annotated[float, Option(help="The deadline of a run.")] = 12,
    volume: Annotated[list[str] | None, Option(metavar="CLAIM:/PATH", help="A volume for every pod.")] = None,
    changes: options.Changes = None,
    home: Annotated[str | None, Option(metavar="DIR", help="[default: the cluster's]")] = None,
    data_dir: Annotated[str | None, Option(metavar="DIR", help="[default: the cluster's]")] = None,
) -> None:
    """Print a RayJob that is sized from the job, with the job's small local files."""
    import yaml

    from unskew.deploy import kubernetes
    from unskew.settings import validate

    flags = {
        "name": name or kubernetes.name_for(job),
        "namespace": namespace,
        "image": image,
        "schedule": schedule,
        "gpu": gpu,
        "workers": workers,
        "hours": hours,
        "volume": volume or (),
        "home": home,
        "data_dir": data_dir,
    }
    manifests = kubernetes.render(job, changes or [], validate(kubernetes.Placement, flags, ""))
    print("# Use kubectl apply --server-side, or create: the files may be too large for a plain apply.")
    print(yaml.safe_dump_all(manifests, sort_keys=False), end="")
