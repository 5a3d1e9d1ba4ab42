"""Downloading one file, against a server on loopback."""

import time

import pytest

from unskew.data.http_download import DownloadError, fetch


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
    monkeypatch.setattr("unskew.data.http_download.SILENCE_SECONDS", 0.25 if message == "connection failed" else 10)
    web.pages["/page"] = page
    with pytest.raises(DownloadError, match=message):
        fetch(f"{web.url}/page", 1000, deadline=0.3 if "took" in message else 30)
