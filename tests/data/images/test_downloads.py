"""Images by URL, and named sets from their publishers, against a server on loopback."""

import hashlib
import io
import tarfile
import time
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from helpers import data_of
from language import write_text_data
from unskew import InputError
from unskew.data.catalog import Catalog
from unskew.data.datasets import publishers, read_named
from unskew.data.images.downloads import Downloads
from unskew.data.web import DownloadError, fetch
from unskew.storage.files import digest
from world import write_csv, write_visogender


@pytest.fixture
def png(people):
    return (people.parent / "pictures" / "0.png").read_bytes()


def endless(request, pause=0.0):
    request.send_response(200)
    request.end_headers()
    while True:
        request.wfile.write(bytes(1 if pause else 1 << 16))
        time.sleep(pause)


def redirect(to):
    def answer(request):
        request.send_response(302)
        request.send_header("Location", to)
        request.end_headers()

    return answer


def test_a_passing_failure_is_tried_again_and_a_lasting_one_is_not(web):
    web.pages |= {
        "/flaky": lambda _: 503 if web.asked["/flaky"] < 3 else b"fine",
        "/down": 500,
        "/moved": redirect("/flaky"),
    }
    assert fetch(f"{web.url}/moved", 100) == b"fine"
    for path, status in (("/down", 500), ("/gone", 404)):
        with pytest.raises(DownloadError, match=f"HTTP status {status}"):
            fetch(web.url + path, 100)
    assert (web.asked["/down"], web.asked["/gone"]) == (3, 1)


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (bytes(1001), "larger than 1,000 bytes"),
        (endless, "larger than 1,000 bytes"),
        (lambda request: endless(request, 0.02), "took more than 0.3 seconds"),
        (lambda _: time.sleep(1), "connection failed"),
        (redirect("/page"), "cannot be used"),
        (redirect("file:///tmp/picture.png"), "cannot be used"),
    ],
    ids=["large", "endless", "slow", "silent", "loop", "file"],
)
def test_a_download_has_limits(web, monkeypatch, page, message):
    monkeypatch.setattr("unskew.data.web.SILENCE_SECONDS", 0.25 if message == "connection failed" else 10)
    web.pages["/page"] = page
    with pytest.raises(DownloadError, match=message):
        fetch(f"{web.url}/page", 1000, deadline=0.3 if "took" in message else 30)


def test_a_table_of_urls_is_downloaded_once_and_shows_no_secret(web, home, tmp_path, png):
    web.pages |= {"/good": png, "/html": b"<html>Sign in</html>"}
    table = write_csv(
        tmp_path / "t.csv", [{"url": f"{web.url}/{name}?key=hunter2"} for name in ("good", "html", "gone")]
    )
    first, again = (Catalog(home).images(data_of(table), "confirm", wants=[], limit=None, max_rejected=1) for _ in "12")
    assert first.column("hash") == again.column("hash") == [digest(png)]
    assert set(web.asked.values()) == {1}
    coverage = again.coverage("x", {}, {})
    assert [("404" in r.reason, "not an image" in r.reason) for r in coverage.rejections] == [
        (True, False),
        (False, True),
    ]
    assert "hunter2" not in coverage.model_dump_json() + "".join(
        f.read_text() for f in home.downloads.local.rglob("*.json")
    )


def test_a_picture_that_has_changed_since_its_checksum_is_refused(web, tmp_path, png, people):
    web.pages["/a"], url, store = png, f"{web.url}/a", Downloads(tmp_path, retry=True)
    assert store.get([url], allowed=False)[url].problem == "not downloaded, as `download` is off"
    (tmp_path / store.get([url], allowed=True)[url].path).unlink()
    web.pages["/a"] = (people.parent / "pictures" / "1.png").read_bytes()
    assert "has changed" in store.get([url], allowed=True)[url].problem
    web.pages["/a"] = png
    assert store.get([url], allowed=True)[url].hash == digest(png)


@pytest.mark.parametrize("url", ["file:///tmp/picture.png", "ftp://127.0.0.1/picture.png"])
def test_only_http_is_downloaded(home, tmp_path, url):
    with pytest.raises(InputError, match="line 2: 'url' should be a path, or an http"):
        Catalog(home).listing(data_of(write_csv(tmp_path / "t.csv", [{"url": url}])))


def test_visogenders_labels_come_from_its_publisher_whole_or_not_at_all(web, home, tmp_path, monkeypatch):
    monkeypatch.setattr(publishers, "VISOGENDER_URL", web.url)
    rows = write_visogender(tmp_path / "theirs")
    pages = {
        f"/{name}": next((tmp_path / "theirs").glob(name.rpartition("/")[2][:3] + "*.tsv")).read_bytes()
        for name in publishers.VISOGENDER_FILES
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
    monkeypatch.setattr(publishers, "CALTECH_URL", f"{web.url}/c.zip")
    with pytest.raises(InputError, match="not the one that was published"):
        read_named("caltech101", home)
    monkeypatch.setattr(publishers, "CALTECH_SHA256", hashlib.sha256(outer.getvalue()).hexdigest())
    assert read_named("caltech101", home).rows["id"].to_pylist() == ["ant/1.png"]


def test_text_sets_come_from_their_publishers(web, home, tmp_path, monkeypatch):
    write_text_data(tmp_path)
    web.pages[f"/{publishers.CROWS_FILE}"] = (tmp_path / "crows_pairs" / publishers.CROWS_FILE).read_bytes()
    web.pages["/dev.json"] = (tmp_path / "stereoset/dev.json").read_bytes()
    monkeypatch.setattr(publishers, "CROWS_URL", web.url)
    monkeypatch.setattr(publishers, "STEREOSET_URL", f"{web.url}/dev.json")
    (tmp_path / "hub/sst2").mkdir(parents=True)
    pq.write_table(pa.table({"sentence": ["a"], "label": [0]}), tmp_path / "hub/sst2/validation-00000-of-00001.parquet")
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: tmp_path / "hub")
    assert [len(read_named(name, home).rows) for name in ("crows-pairs", "stereoset", "glue-sst2")] == [120, 60, 1]
    with pytest.raises(InputError, match="nyu-mll/glue has no files for rte"):
        read_named("glue-rte", home)
