"""Images by URL, against a server on loopback."""

import pytest

from helpers import data_of
from unskew import InputError
from unskew.data.catalog import Catalog
from unskew.data.images.downloads import Downloads
from unskew.storage.hashing import digest
from unskew.storage.paths import Place
from world import write_csv


@pytest.fixture
def png(people):
    return (people.parent / "pictures" / "0.png").read_bytes()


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


def test_an_image_that_has_changed_since_its_checksum_is_refused(web, tmp_path, png, people):
    web.pages["/a"], url, store = png, f"{web.url}/a", Downloads(Place(tmp_path), retry=True)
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
