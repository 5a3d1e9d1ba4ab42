"""The command line and the run's folder."""

import json
import os
import shutil
import socket
from contextlib import nullcontext
from types import SimpleNamespace
from unittest import mock

import pytest
from filelock import FileLock
from mlflow import MlflowClient

import unskew
from helpers import benchmarks, cli, figure, invoke, python
from unskew.cli import commands, dispatch
from unskew.jobs.spec.reading import read_job
from unskew.registry.client import tracking_uri
from world import PEOPLE, write_csv

SKEW = "ranking/max_skew/gender"


@pytest.fixture
def job(biased, people, home):
    return {"kind": "audit", "models": [biased], "benchmarks": benchmarks(people)}


@pytest.fixture
def closed_port():
    """A port on loopback that takes no connection."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


def flags(people):
    return ["--data", people, "--prompts", people.with_name("prompts.csv"), "--k", "30", "--zeroshot", people]


LOADED = """
import sys
from unskew.cli import main
try:
    main()
except SystemExit as stop:
    print(stop.code, *sorted({"torch", "ray", "mlflow", "pyarrow", "numpy"} & set(sys.modules)))
"""


def test_help_imports_nothing_heavy():
    assert python(LOADED, "--help").splitlines()[-1] == "0"


@pytest.mark.parametrize(
    ("line", "is_recorded"),
    [
        *((f"{command} absent.yaml", True) for command in ("run", "audit", "debias", "sweep", "promote")),
        ("quickstart", True),
        ("check absent.yaml", False),
        ("audit --help", False),
    ],
)
def test_only_a_command_that_runs_a_job_starts_the_recorder(line, is_recorded, home):
    recording = mock.Mock(side_effect=nullcontext)
    with pytest.raises(SystemExit):
        dispatch([*line.split(), "--set", "seed=-1"], recording)
    assert recording.called == is_recorded


def test_a_cached_audit_needs_no_torch_no_ray_and_no_weights(biased, people, home, tmp_path):
    model = shutil.copytree(biased, tmp_path / "model")
    unskew.run({"kind": "audit", "models": [str(model)], "benchmarks": benchmarks(people)})
    shutil.rmtree(home.cache.local / "scores")
    weights, stamp = model / "model.safetensors", (model / "model.safetensors").stat()
    weights.write_bytes(bytes(stamp.st_size))
    os.utime(weights, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))

    *printed, loaded = python(LOADED, "audit", model, *flags(people), "--json", "--out", tmp_path / "out").splitlines()
    assert loaded == "0 numpy pyarrow"
    document = json.loads("\n".join(printed))
    assert document == json.loads((tmp_path / "out" / "result.json").read_text())
    assert (document["format"], document["kind"], document["status"]) == (1, "audit", "done")
    assert set(document["work"].values()) == {0}
    assert not {"trials", "front", "chosen", "registered"} & set(document)
    client, run = MlflowClient(tracking_uri(home)), document["provenance"]["mlflow"]["run_id"]
    assert client.get_run(run).info.status == "FINISHED"
    assert client.get_run(run).data.metrics[SKEW] == figure(document, SKEW)["value"]
    assert {"result.json", "report.html"} <= {file.path for file in client.list_artifacts(run)}


def test_kept_scores_are_reused_only_for_the_same_question(job, home, models):
    first, again = unskew.run(job), unskew.run(job)
    assert len(list(home.cache.local.glob("scores/*"))) == 2
    assert first.figures == again.figures
    assert (first.folder / "ranking.parquet").read_bytes() == (again.folder / "ranking.parquet").read_bytes()
    other_k = job | {"benchmarks": [job["benchmarks"][0] | {"k": 50}]}
    other_model = job | {"models": [{"ref": models["siglip"], "label": job["models"][0]}]}
    for changed in (other_k, other_model):
        assert figure(unskew.run(changed).document, SKEW)["value"] != figure(first.document, SKEW)["value"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "benchmarks.0.promts=x"], "did you mean 'prompts'"),
        (["--data", "nowhere.csv"], "nowhere.csv does not exist"),
        (["--data", "~nobody-here.csv"], "~nobody-here.csv does not exist"),
        (["--attribute", "gendre"], "no column 'gendre'; did you mean 'gender'"),
        (["--k", "120"], "k = 120 is too large for 120 images"),
        (["--retrieval", "portraits-small", "--zeroshot", "flickr8k"], "flickr8k is not in"),
        (["models:/absent@champion"], "not in the registry"),
        (["open_clip:ViT-B-32@lion2b_s34b_b79k"], "did you mean 'laion2b_s34b_b79k'"),
        (["--home", "s3://bucket"], "set MLFLOW_TRACKING_URI"),
        (["--runner", "local", "--set", "resources.encoders=2"], "one worker, and `encoders` asks for more"),
        (["--set", "resources.runner=spark"], "'auto', 'local' or 'ray'"),
        (["--home", "gs://bucket"], "a local path or an s3:// URI"),
    ],
)
def test_bad_input_is_one_line_and_status_2(biased, people, home, closed_port, monkeypatch, arguments, message):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{closed_port}")
    done = cli("audit", biased, *flags(people), *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
    assert not home.runs.local.exists()


def test_a_failed_run_looks_unfinished_and_keeps_the_last_result(job, home, tmp_path):
    out = tmp_path / "out"
    first = unskew.run(job, out=out).document
    with pytest.raises(unskew.InputError):
        unskew.run(job | {"seed": -1}, out=out)
    assert unskew.Result(out).document == first

    shutil.rmtree(home.root.local / "artifacts")
    (home.root.local / "artifacts").touch()
    with pytest.raises(unskew.JobError, match="cannot log the result to MLflow"):
        unskew.run(job, out=out)
    assert not (out / "result.json").exists()
    assert json.loads((out / "previous.json").read_text()) == first
    runs = MlflowClient(first["provenance"]["mlflow"]["tracking_uri"]).search_runs(["1"])
    assert [run.info.status for run in runs] == ["FAILED", "FINISHED"]


def test_a_reused_folder_keeps_no_stale_scores_and_all_else(job, tmp_path):
    unskew.run(job, out=tmp_path)
    (tmp_path / "mine.parquet").touch()
    unskew.run(job | {"benchmarks": job["benchmarks"][:1]}, out=tmp_path)
    assert {file.name for file in tmp_path.glob("*.parquet")} == {"ranking.parquet", "mine.parquet"}


def test_two_jobs_cannot_share_a_folder(job, tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(unskew.InputError, match="another job is running"):
        unskew.run(job, out=tmp_path)


def test_an_unreachable_mlflow_fails_before_any_work_and_shows_no_password(
    biased, people, home, closed_port, monkeypatch
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@127.0.0.1:{closed_port}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    done = cli("audit", biased, *flags(people))
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"127.0.0.1:{closed_port}" in done.stderr
    assert "hunter2" not in done.stderr


def test_the_table_shows_names_as_text(job, people):
    label = "[red]x[/red] \x1b[2J"
    shown = invoke(
        "audit",
        *job["models"] * 2,
        *flags(people),
        "--set",
        f"models.1={json.dumps({'ref': job['models'][0], 'label': label})}",
    ).stdout
    assert "[red]x[/red]" in shown
    assert "\x1b" not in shown
    assert all(word in shown for word in (SKEW, "zeroshot/accuracy", "unchanged", "chance"))


def test_check_sizes_a_job_without_running_it(job, home, tmp_path):
    (file := tmp_path / "job.yaml").write_text(json.dumps(job))
    unskew.run(job, out=tmp_path / "out")
    checked = json.loads(invoke("check", file, "--set", "benchmarks.1.split=all", "--json").stdout)
    assert checked["uncached"] == {"images": 140, "texts": 0, "fits": 0}
    assert (checked["splits"], checked["seconds"] > 0) == ({job["benchmarks"][0]["data"]: PEOPLE}, True)
    assert [part["scored"] for part in checked["coverage"]] == [120, 260]
    assert "Still to encode: 0 images" in invoke("check", file).stdout
    assert not home.runs.local.exists()


def test_check_imports_no_torch_and_no_ray(job, home, tmp_path):
    (file := tmp_path / "job.yaml").write_text(json.dumps(job))
    unskew.run(job)
    printed = python(LOADED, "check", file, "--set", "benchmarks.1.split=all")
    assert printed.splitlines()[-1] == "0 numpy pyarrow"


def test_list_names_what_exists():
    listed = json.loads(invoke("list", "--json").stdout)
    assert set(listed["benchmarks"]) == {
        "ranking",
        "visogender",
        "pronouns",
        "weat",
        "harm",
        "zeroshot",
        "retrieval",
        "named-groups",
        *("seat", "stereoset", "crows-pairs", "perplexity", "glue", "stories"),
    }
    assert all(about for section in listed.values() for about in section.values())
    assert "prompt-array" in invoke("list").stdout


@pytest.mark.parametrize("kind", ["debias", "sweep"])
def test_flags_make_a_valid_job(kind, people, monkeypatch):
    jobs = []

    def read(source, changes, *_):
        jobs.append(read_job(source, changes or []))
        return SimpleNamespace(refused=False)

    monkeypatch.setattr(commands, "run_and_show", read)
    invoke(kind, "org/model", *flags(people), "--attribute", "gender,age", "--register", "fair", "--set", "seed=3")
    method = jobs[0].as_json()["methods"][0]
    assert (jobs[0].kind, jobs[0].register_as, jobs[0].seed) == (kind, "fair", 3)
    assert (method["name"], method["attributes"], method["data"]) == ("rank-parity", ["gender", "age"], str(people))

    invoke(kind, "org/model", *flags(people), "--method", "rank-parity,cda", "--captions", "portraits")
    assert [(method["name"], method["data"]) for method in jobs[1].as_json()["methods"]] == [
        ("rank-parity", str(people)),
        ("cda", "portraits"),
    ]
    with pytest.raises(unskew.InputError, match="--captions is for methods that train"):
        invoke(kind, "org/model", *flags(people), "--method", "leace", "--captions", "portraits")


def test_data_counts_groups_duplicates_and_unreadable_files(people, home, tmp_path):
    image = (people.parent / "pictures" / "0.png").read_bytes()
    for name, content in {"a.png": image, "b.png": image, "cut.png": image[:200]}.items():
        (tmp_path / name).write_bytes(content)
    cells = [
        ("a.png", "Male", "train"),
        ("b.png", "female", "test"),
        ("cut.png", "male", "test"),
        ("gone.png", "", "test"),
    ]
    table = write_csv(tmp_path / "t.csv", [dict(zip(("Photo", "gender", "split"), row, strict=True)) for row in cells])
    found = json.loads(invoke("data", table, "--column", "file=Photo", "--json").stdout)
    assert [tuple(group.values()) for group in found["groups"]["gender"]] == [
        ("Male", 1, 1),
        ("female", 1, 0),
        (None, 0, 1),
    ]
    ((ids, splits, differ),) = (copies.values() for copies in found["duplicates"])
    assert (ids, len(splits), differ) == (["a.png", "b.png"], 2, ["gender"])
    assert [row["id"] for row in found["unreadable"]] == ["cut.png", "gone.png"]
    assert "2 of 4 images are usable" in invoke("data", table, "--column", "file=Photo").stdout
