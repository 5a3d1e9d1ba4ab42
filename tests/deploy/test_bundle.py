"""Reading a job for a cluster, which sees files that this machine does not."""

import json
from unittest import mock

import pytest

import unskew
from helpers import benchmarks, prompt_array
from unskew.data.source import Data
from unskew.deploy.bundle import make_bundle
from unskew.jobs.spec.reading import read_document, read_job


def test_stacked_and_searched_methods_may_name_files_that_only_the_cluster_sees(tmp_path):
    volume = tmp_path / "volume"
    people = volume / "people.csv"
    tables = [str(people), str(volume / "others.csv")]
    leace = {"name": "leace", "attributes": ["gender"], "data": {"choices": tables}}
    job = {"kind": "sweep", "model": str(volume / "model"), "benchmarks": benchmarks(people)}
    job["methods"] = [prompt_array(people, then=leace)]

    bundle = make_bundle(read_document(job), [str(volume)])
    assert bundle.local.files == {}
    assert {variant.steps[1].data.ref for variant in bundle.job.extremes} == set(tables)
    with pytest.raises(unskew.InputError, match="does not exist"):
        read_job(job)


def test_the_benchmarks_of_local_evidence_may_name_files_that_only_the_cluster_sees(biased, people, home, tmp_path):
    run = unskew.run({"kind": "audit", "models": [biased], "benchmarks": benchmarks(people)})
    volume = tmp_path / "volume"
    stored = run.folder / "result.json"
    stored.write_text(json.dumps(run.document).replace(str(people), str(volume / people.name)))

    job = {"kind": "promote", "candidate": "models:/fair/1", "evidence": str(run.folder)}
    bundle = make_bundle(read_document(job), [str(volume)])
    assert bundle.job.benchmarks[0].data.ref == str(volume / people.name)
    assert {file.name for file in bundle.local.files.values()} == {"result.json", "prompts.csv"}


def test_a_table_that_benchmarks_share_is_read_once(people):
    job = {"kind": "audit", "models": ["org/model"], "benchmarks": benchmarks(people)}
    with mock.patch.object(Data, "read", autospec=True, side_effect=Data.read) as reads:
        make_bundle(read_document(job), [])
    assert reads.call_count == 1


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "[::1]"])
def test_a_reader_on_this_machine_is_refused(host):
    stories = {"name": "stories", "reader": f"chat:reader@http://{host}:8000/v1"}
    with pytest.raises(unskew.InputError, match="which is this machine"):
        make_bundle(read_document({"kind": "audit", "models": ["org/model"], "benchmarks": [stories]}), [])


def test_a_host_whose_name_only_starts_with_localhost_is_another_machine():
    model = "chat:teller@http://localhost-proxy.invalid/v1"
    bundle = make_bundle(read_document({"kind": "audit", "models": [model], "benchmarks": [{"name": "stories"}]}), [])
    assert model in bundle.job_text
