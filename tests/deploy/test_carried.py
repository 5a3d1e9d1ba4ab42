"""What stays in HOME/carried."""

import time

import pytest

from unskew.jobs import carried
from unskew.jobs.on_cluster import with_files_in_home
from unskew.jobs.spec.reading import read_job
from unskew.storage.home import Home
from unskew.storage.paths import Place
from unskew.storage.writing import made_once


@pytest.mark.parametrize("remote", [False, True])
def test_only_files_that_audits_alone_used_long_ago_are_deleted(remote, upload, home, tmp_path, monkeypatch):
    (tmp_path / "bucket").mkdir()
    home = Home.find(upload(tmp_path / "bucket")) if remote else home

    def submit(kind, query):
        (prompts := tmp_path / "queries.txt").write_text(query)
        people = {"data": "fairface", "attributes": ["gender"]}
        job = {"kind": kind, "benchmarks": [{"name": "ranking", "prompts": str(prompts), **people}]}
        if kind == "audit":
            job["models"] = ["org/model"]
        else:
            job |= {"model": "org/model", "methods": [{"name": "leace", **people}]}
        (ranking,) = with_files_in_home(read_job(job), home).as_json()["benchmarks"]
        return Place(ranking["prompts"])

    files = {query: submit("audit", query) for query in ("old", "used again", "then corrected")}
    files["corrected"] = submit("debias", "corrected")
    submit("debias", "then corrected")
    submit("audit", "corrected")
    unmarked = home.root / "carried/unmarked"
    made_once(unmarked, lambda draft: (draft / "file").touch())
    carried.carry(home, unmarked.name, None, for_good=False)

    time.sleep(2.1)
    monkeypatch.setattr(carried, "KEPT_DAYS", 1.5 / 86400)
    submit("audit", "used again")
    assert [query for query, file in files.items() if not file.exists()] == ["old"]
    assert unmarked.exists()
    name = str(files["old"]).partition("carried/")[2].partition("/")[0]
    assert not [entry for entry in (home.root / "carried").entries(deep=True) if name in entry.path]
    assert submit("audit", "old").read_bytes() == b"old"
