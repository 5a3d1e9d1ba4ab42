from pathlib import Path

import pytest
import yaml

from helpers import benchmarks, prompt_array
from unskew import InputError
from unskew.jobs.api import QUICKSTART
from unskew.jobs.spec.reading import read_job

AUDIT = """
kind: audit
models: [org/model, ./local]
benchmarks:
  - {name: ranking, data: ./staff.csv, attributes: [Gender, gender * Race], k: 10}
  - {name: ranking, data: fairface, attributes: age}
"""


@pytest.fixture
def job(tmp_path):
    (tmp_path / "local").mkdir()
    (tmp_path / "staff.csv").touch()
    (tmp_path / "job.yaml").write_text(AUDIT)
    return tmp_path / "job.yaml"


@pytest.mark.parametrize(
    "file", [QUICKSTART, *Path(__file__).parents[3].glob("jobs/*.yaml")], ids=lambda file: file.name
)
def test_every_ready_job_is_valid_and_survives_a_round_trip(file):
    stored = read_job(file).as_json()
    assert stored["kind"] == yaml.safe_load(file.read_text())["kind"]
    assert read_job(stored).as_json() == stored


def test_paths_start_at_the_job_file_and_repeated_names_are_numbered(job):
    read = read_job(job)
    assert [(model.label, model.ref) for model in read.models] == [
        ("org/model",) * 2,
        ("./local", str(job.parent / "local")),
    ]
    assert [(b.id, b.data.ref, b.attributes) for b in read.benchmarks] == [
        ("ranking", str(job.parent / "staff.csv"), ("gender", "gender*race")),
        ("ranking-2", "fairface", ("age",)),
    ]


def test_the_letter_case_of_a_kind_or_a_name_makes_no_difference(job):
    plain = read_job(job)
    job.write_text(AUDIT.replace("audit", "AUDIT").replace("ranking", "Ranking").replace("age", "\uff41\uff47\uff45"))
    assert read_job(job) == plain


def test_set_changes_one_setting_and_its_paths_start_at_the_shell(job, tmp_path, monkeypatch):
    (shell := tmp_path / "shell").mkdir()
    (shell / "mine.txt").touch()
    monkeypatch.chdir(shell)
    read = read_job(job, ["benchmarks.1.k=7", "benchmarks.ranking.prompts=mine.txt", "resources.encoders=1"])
    assert [(b.k, b.prompts) for b in read.benchmarks] == [(10, str(shell / "mine.txt")), (7, "traits")]
    assert read.resources.encoders == 1


def test_a_job_saved_on_windows(job):
    clean = read_job(job)
    job.write_bytes(
        ("\ufeff" + AUDIT.replace("./", ".\\").replace(".\\local", "./local").replace("\n", "\r\n")).encode()
    )
    assert read_job(job) == clean


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("benchmarks:", "benchmark:", "unknown key 'benchmark'; did you mean 'benchmarks'"),
        ("attributes: age", "atributes: age", r"benchmarks\.1: unknown key 'atributes'; did you mean 'attributes'"),
        (", attributes: age", "", r"benchmarks\.1\.attributes: this key is required"),
        ("kind: audit", "kind: adit", "unknown kind 'adit'; did you mean 'audit'"),
        ("kind: audit", "kind: audit\nformat: 2", "format"),
        ("kind: audit", "kind: audit\nmodels: [x]", "line 4: not valid YAML: 'models' is set twice"),
        ("name: ranking, data: fair", "name: rank, data: fair", "did you mean 'ranking'"),
        ("fairface", "fareface", "unknown data set 'fareface'; did you mean 'fairface'"),
        ("staff.csv", "stuff.csv", r"stuff\.csv does not exist"),
        ("./local", "./lokal", "lokal does not exist"),
        ("./local", "'ftp://host/model'", "a local path or an s3:// URI"),
        ("k: 10", "k: 0", r"benchmarks\.0\.k: .*\(got 0\)"),
        ("k: 10", "k: yes", "should be a number"),
        ("k: 10", "id: a/b", r"benchmarks\.0\.id"),
        ("k: 10}", "k: 10", "line 6: not valid YAML"),
        ("k: 10", "k: !!python/name:os.system ''", "not valid YAML"),
        (AUDIT, "", "should be a mapping"),
        (AUDIT, BOMB, "expands to more than"),
        (AUDIT, "#" * 1_000_001, "larger than"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_gives_one_line(job, old, new, message):
    job.write_text(AUDIT.replace(old, new))
    with pytest.raises(InputError, match=message) as caught:
        read_job(job)
    assert "\n" not in str(caught.value)
    assert str(caught.value).startswith(str(job))


@pytest.mark.parametrize("change", ["k", "benchmarks.5.k=1", "kind.x=1", "benchmarks.0.k=[1"])
def test_a_bad_set_is_named(job, change):
    with pytest.raises(InputError, match="--set"):
        read_job(job, [change])


def sweep(people, method=None, **keys):
    methods = [prompt_array(people, **method or {})]
    return read_job(
        {"kind": "sweep", "model": "org/model", "methods": methods, "benchmarks": benchmarks(people), **keys}
    )


def test_a_sweep_has_default_ranges_and_objectives(people):
    job = sweep(people, {"prompt_length": 3, "steps": {"low": 5, "high": 9}})
    assert set(job.methods[0].ranges) == {"contrastive_weight", "adversary_weight", "steps"}
    assert job.goals == ("ranking/max_skew/gender", "zeroshot/accuracy")


@pytest.mark.parametrize(
    ("method", "keys", "message"),
    [
        ({"steps": {"low": 9, "high": 5}}, {}, "steps: low should be below high"),
        ({"steps": {"low": 0, "high": 5}}, {}, "steps: .*greater than or equal to 1"),
        ({"steps": {"lo": 1, "high": 5}}, {}, "did you mean 'low'"),
        ({"learning_rate": {"low": 0, "high": 5, "log": True}}, {}, "should start above 0"),
        ({"adversary": {"choices": ["joint", "other"]}}, {}, "adversary"),
        ({"lamda": 1}, {}, "unknown key 'lamda'"),
        ({}, {"objectives": ["rankin/max_skew/gender"]}, "did you mean 'ranking/max_skew/gender'"),
        ({}, {"choose": [{"figure": "zeroshot/accuracy"}]}, "exactly one of"),
        ({}, {"register": "a/b"}, "cannot name a model"),
        ({}, {"benchmarks": [{"name": "zeroshot", "data": "portraits", "split": "confirm"}]}, "cannot set a split"),
    ],
)
def test_a_mistake_in_a_sweep(people, method, keys, message):
    with pytest.raises(InputError, match=message):
        sweep(people, method, **keys)
