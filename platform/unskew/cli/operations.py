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
    delete: Annotated[bool, Option("--delete", help="Delete the entries that match every filter.")] = False,
    model: Annotated[
        list[str] | None, Option("--model", metavar="MODEL", help="Filter: this model and its variants.")
    ] = None,
    data: Annotated[list[str] | None, Option("--data", metavar="DATA", help="Filter: its images and captions.")] = None,
    columns: options.Columns = None,
    images: options.Images = None,
    pattern: options.Pattern = None,
    item: Annotated[list[str] | None, Option("--item", metavar="FILE|TEXT", help="Filter: one image or text.")] = None,
    days: Annotated[
        float | None, Option("--older-than", metavar="DAYS", min=0, help="Filter: older than this.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="With --delete: delete everything.")] = False,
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
    schedule: Annotated[str | None, Option(metavar="CRON", help="Repeat the job on this schedule, in UTC.")] = None,
    name: Annotated[str | None, Option(help="The RayJob's name. [default: the job file's name]")] = None,
    namespace: Annotated[str, Option(help="The Kubernetes namespace.")] = "unskew",
    image: Annotated[str | None, Option(help="Built from k8s/Dockerfile. [default: unskew:VERSION-cpu]")] = None,
    gpu: Annotated[bool, Option("--gpu", help="Give each worker a GPU, even if the job asks for none.")] = False,
    workers: Annotated[int | None, Option(help="The limit on worker pods. [default: from the job]")] = None,
    memory: Annotated[str | None, Option(metavar="SIZE", help="Each worker's memory. [default: 16Gi]")] = None,
    head_memory: Annotated[str | None, Option(metavar="SIZE", help="The head's memory. [default: 12Gi]")] = None,
    node_selector: Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="A label of workers' nodes.")] = None,
    toleration: Annotated[list[str] | None, Option(metavar="TAINT", help="A taint that workers tolerate.")] = None,
    service_account: Annotated[str, Option(help="The account of the head and the workers. It must exist.")] = "unskew",
    hours: Annotated[float, Option(help="The deadline, after which a run fails and is not retried.")] = 12,
    volume: Annotated[list[str] | None, Option(metavar="CLAIM:/PATH", help="A volume for every pod.")] = None,
    changes: options.Changes = None,
    home: Annotated[str | None, Option(metavar="DIR", help="Cache and runs. [default: the cluster's]")] = None,
    data_dir: Annotated[str | None, Option(metavar="DIR", help="Named data sets. [default: the cluster's]")] = None,
) -> None:
    """Print the Kubernetes manifests for a job. They hold a RayJob sized for it, and its small local files."""
    import yaml

    from unskew.deploy import kubernetes
    from unskew.deploy.placement import Placement
    from unskew.settings import validate

    flags = {
        "name": name or kubernetes.name_for(job),
        "namespace": namespace,
        "image": image,
        "schedule": schedule,
        "gpu": gpu,
        "workers": workers,
        "memory": memory,
        "head_memory": head_memory,
        "node_selector": node_selector or (),
        "toleration": toleration or (),
        "service_account": service_account,
        "hours": hours,
        "volume": volume or (),
        "home": home,
        "data_dir": data_dir,
    }
    manifests = kubernetes.render(job, changes or [], validate(Placement, flags, ""))
    print("# Use kubectl apply --server-side, or create: the files may be too large for a plain apply.")
    print(yaml.safe_dump_all(manifests, sort_keys=False), end="")
