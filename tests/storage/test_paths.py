"""`Place` does the same on a disk and on S3, and tells a missing file from a store that cannot be reached."""

import os
import pickle
import socket
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from unskew.errors import InputError, StorageError
from unskew.storage import copies, reading, writing
from unskew.storage.locks import held
from unskew.storage.paths import Place

CONTENT = {
    "a.txt": b"first",
    ".hidden.txt": b"",
    "Zoë 100% [new].TXT": b"odd",
    "epoch_2/weights.bin": b"22",
    "epoch_10/weights.bin": b"1010",
    "epoch_10/logs/loss.txt": b"0.1",
    "shards/008.tar": b"8",
    "shards/009.tar": b"9",
    "shards/010.tar": b"10",
}


@pytest.fixture(params=["disk", "s3"])
def root(request, tmp_path):
    folder = tmp_path / "root"
    for name, content in CONTENT.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    if request.param == "disk":
        return Place(folder)
    return Place(request.getfixturevalue("upload")(folder))


def names_below(root, entries):
    return [entry.path.removeprefix(f"{root}/") for entry in entries]


@pytest.mark.parametrize("top", ["/data", "s3://bucket"])
def test_a_path_is_joined_and_taken_apart(top):
    place = Place(top) / "runs/../models/" / "Best.v2.PT"
    assert str(place) == f"{top}/models/Best.v2.PT"
    assert (place.name, place.stem, place.suffix) == ("Best.v2.PT", "Best.v2", ".pt")
    assert place.parent == Place(f"{top}/models")
    assert place.with_suffix(".lock") == place.parent / "Best.v2.lock"
    assert (place / "/elsewhere", place / "s3://other/key") == (Place("/elsewhere"), Place("s3://other/key"))
    assert pickle.loads(pickle.dumps(place)) == place


def test_code_that_needs_a_disk_is_refused_a_path_on_s3():
    assert os.fspath(Place("/data")) == "/data"
    with pytest.raises(TypeError, match="is not on a disk"):
        os.fspath(Place("s3://bucket/data"))


def test_files_folders_and_missing_paths_are_told_apart(root):
    def kind(place):
        return place.exists(), place.is_file(), place.is_dir()

    assert kind(root / "a.txt") == (True, True, False)
    assert kind(root / "epoch_10") == (True, False, True)
    assert kind(root / "epoch_1") == (False, False, False)
    assert (root / "a.txt").find().size == len(CONTENT["a.txt"])


def test_a_folder_is_listed_in_natural_order(root):
    assert names_below(root, root.entries()) == [
        *(".hidden.txt", "Zoë 100% [new].TXT", "a.txt"),
        *("epoch_2", "epoch_10", "shards"),
    ]
    deep_files = [entry for entry in root.entries(deep=True) if not entry.is_folder]
    assert sorted(names_below(root, deep_files)) == sorted(CONTENT)
    assert deep_files == [entry.place.find() for entry in deep_files], "a listing agrees with a look at one file"
    assert root.glob("*.bin", deep=True) == [root / "epoch_2/weights.bin", root / "epoch_10/weights.bin"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.txt", ["a.txt"]),
        ("Zoë 100% [new].TXT", ["Zoë 100% [new].TXT"]),
        ("epoch_*/weights.bin", ["epoch_2/weights.bin", "epoch_10/weights.bin"]),
        ("epoch_{10,2}", ["epoch_10", "epoch_2"]),
        ("shards/{009..010}.tar", ["shards/009.tar", "shards/010.tar"]),
        ("shards/00[0-8].ta?", ["shards/008.tar"]),
        ("absent/*", []),
    ],
)
def test_a_pattern_is_expanded(root, pattern, expected):
    assert names_below(root, (root / pattern).expand()) == expected


def test_a_gap_in_a_range_of_shards_is_refused(root):
    with pytest.raises(InputError, match=r"011\.tar does not exist"):
        (root / "shards/{008..011}.tar").expand()


def test_a_file_is_written_copied_and_read(root, tmp_path):
    written = root / "new.gz"
    written.write_bytes(b"stored as it is")
    written.copy_to(root / "copy.gz")
    written.copy_to(tmp_path / "local.gz")
    assert (root / "copy.gz").read_bytes() == (tmp_path / "local.gz").read_bytes() == b"stored as it is"

    before = written.find().signature
    written.write_bytes(b"other")
    assert written.find().signature != before


@pytest.mark.parametrize("size", [0, 2500])
def test_a_file_of_no_chunk_or_of_several_is_copied_there_and_back(root, tmp_path, monkeypatch, size):
    monkeypatch.setattr("unskew.storage.paths.COPY_CHUNK_BYTES", 1000)
    original = Place(tmp_path / "original.gz")
    original.write_bytes(os.urandom(size))
    original.copy_to(root / "there.gz")
    (root / "there.gz").copy_to(tmp_path / "back.gz")
    assert (tmp_path / "back.gz").read_bytes() == original.read_bytes()


def test_removing_takes_a_whole_folder_and_nothing_beside_it(root):
    for name in ("epoch_10", "a.txt", "epoch_", "absent"):
        (root / name).remove()
    assert names_below(root, root.entries()) == [".hidden.txt", "Zoë 100% [new].TXT", "epoch_2", "shards"]


def test_what_is_missing_is_the_users_error(root, tmp_path):
    absent = root / "absent"
    assert (absent.entries(missing_ok=True), absent.glob("*"), reading.read_shard(absent)) == ([], [], None)
    for read in (absent.read_bytes, absent.entries, lambda: reading.read_text(absent)):
        with pytest.raises(InputError, match=r"cannot read .*absent"):
            read()
    with pytest.raises(InputError, match=r"cannot copy .*absent"):
        absent.copy_to(tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


def test_a_folder_is_replaced_only_by_one_that_was_finished(root):
    def replace_folder(*, finish):
        with writing.atomic(root / "epoch_10") as draft:
            draft.mkdir()
            writing.write_json(draft / "config.json", {"step": 10})
            if not finish:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        replace_folder(finish=False)
    with copies.on_disk(root / "epoch_10") as local:
        assert (local / "logs/loss.txt").read_bytes() == b"0.1"
    replace_folder(finish=True)
    assert names_below(root, (root / "epoch_10").entries(deep=True)) == ["epoch_10/config.json"]
    assert reading.read_json(root / "epoch_10/config.json") == {"step": 10}


def test_a_folder_is_made_once(root):
    for content in (b"first", b"second"):
        writing.made_once(root / "made", lambda draft, content=content: (draft / "file").write_bytes(content))
    assert (root / "made/file").read_bytes() == b"first"


class Refusing(BaseHTTPRequestHandler):
    def refuse(self):
        self.send_response(self.server.status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = refuse

    def log_message(self, *_):
        pass


@pytest.fixture(params=["down", HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.FORBIDDEN], ids=["down", "503", "403"])
def unreachable(request, monkeypatch):
    """A path on a store on loopback that takes no connection, or that refuses every request."""
    monkeypatch.setattr("unskew.storage.s3.READ_ATTEMPTS", 0)
    monkeypatch.setattr("unskew.storage.s3.WRITE_ATTEMPTS", 1)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    def path_at(port):
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{port}")
        return Place("s3://bucket/folder/file")

    if request.param == "down":
        with socket.socket() as bound:
            bound.bind(("127.0.0.1", 0))
            yield path_at(bound.getsockname()[1])
        return
    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        server.status = request.param
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield path_at(server.server_port)
        server.shutdown()


USES = {
    "find": Place.find,
    "exists": Place.exists,
    "is_file": Place.is_file,
    "is_dir": Place.is_dir,
    "entries": lambda place: place.entries(missing_ok=True),
    "glob": lambda place: place.glob("*"),
    "expand": lambda place: (place / "{0..1}/*").expand(),
    "read_bytes": Place.read_bytes,
    "write_bytes": lambda place: place.write_bytes(b""),
    "copy_to": lambda place: place.copy_to(place.with_suffix(".copy")),
    "remove": Place.remove,
    "read_json": reading.read_json,
    "write_json": lambda place: writing.write_json(place, {}),
    "read_shard": reading.read_shard,
    "is_made": writing.is_made,
    "on_disk": lambda place: copies.on_disk(place).__enter__(),
    "held": lambda place: held(place).__enter__(),
}


@pytest.mark.parametrize("use", USES)
def test_a_store_that_cannot_be_reached_is_never_taken_for_a_missing_file(unreachable, use):
    with pytest.raises(StorageError, match="once S3 allows it"):
        USES[use](unreachable)
