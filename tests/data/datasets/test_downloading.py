"""Named sets from their publishers, against a server on loopback."""

import hashlib
import io
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from language import write_text_data
from unskew import InputError
from unskew.data.datasets import caltech101, crows_pairs, read_named, stereoset, visogender
from world import write_visogender


def test_visogenders_labels_come_from_its_publisher_whole_or_not_at_all(web, home, tmp_path, monkeypatch):
    monkeypatch.setattr(visogender, "URL", web.url)
    rows = write_visogender(tmp_path / "theirs")
    pages = {
        f"/{name}": next((tmp_path / "theirs").glob(name.rpartition("/")[2][:3] + "*.tsv")).read_bytes()
        for name in visogender.FILES
    }
    web.pages |= dict(list(pages.items())[:2])
    with pytest.raises(InputError, match=r"download failed \(HTTP status 404\).*UNSKEW_DATA"):
        read_named("visogender", home)
    assert not list(home.downloads.local.glob("[!.]*"))
    web.pages |= pages
    assert len(read_named("visogender", home).rows) == len(rows)
    web.pages.clear()
    assert len(read_named("visogender", home).rows) == len(rows)


def test_caltech_is_checked_against_its_checksum(web, home, monkeypatch, people):
    with tarfile.open(fileobj=(inner := io.BytesIO()), mode="w:gz") as archive:
        archive.add(people.parent / "pictures" / "0.png", "101_ObjectCategories/ant/1.png")
    with zipfile.ZipFile(outer := io.BytesIO(), "w") as archive:
        archive.writestr("caltech-101/101_ObjectCategories.tar.gz", inner.getvalue())
    web.pages["/c.zip"] = outer.getvalue()
    monkeypatch.setattr(caltech101, "URL", f"{web.url}/c.zip")
    with pytest.raises(InputError, match="not the one that was published"):
        read_named("caltech101", home)
    monkeypatch.setattr(caltech101, "SHA256", hashlib.sha256(outer.getvalue()).hexdigest())
    assert read_named("caltech101", home).rows["id"].to_pylist() == ["ant/1.png"]


def test_text_sets_come_from_their_publishers(web, home, tmp_path, monkeypatch):
    write_text_data(tmp_path)
    web.pages[f"/{crows_pairs.FILE}"] = (tmp_path / "crows_pairs" / crows_pairs.FILE).read_bytes()
    web.pages["/dev.json"] = (tmp_path / "stereoset/dev.json").read_bytes()
    monkeypatch.setattr(crows_pairs, "URL", web.url)
    monkeypatch.setattr(stereoset, "URL", f"{web.url}/dev.json")
    (tmp_path / "hub/sst2").mkdir(parents=True)
    pq.write_table(pa.table({"sentence": ["a"], "label": [0]}), tmp_path / "hub/sst2/validation-00000-of-00001.parquet")
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: tmp_path / "hub")
    assert [len(read_named(name, home).rows) for name in ("crows-pairs", "stereoset", "glue-sst2")] == [120, 60, 1]
    with pytest.raises(InputError, match="nyu-mll/glue has no files for rte"):
        read_named("glue-rte", home)
