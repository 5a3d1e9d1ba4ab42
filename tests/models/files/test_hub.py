"""The real hub client, against a hub on loopback."""

import hashlib
import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from helpers import cli_process, python
from unskew.models.files import hub as sources

OLD, NEW = "a" * 40, "b" * 40


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        _, owner, name, _, revision, file = self.path.split("?")[0].split("/", 5)
        commit = self.server.main if revision == "main" else revision
        folder = self.server.repos.get((f"{owner}/{name}", commit))
        body, status, headers = b"", 200, {"X-Repo-Commit": commit}
        if name == "gated":
            status, headers = 401, {"X-Error-Code": "GatedRepo"}
        elif folder is None:
            status, headers = 401, {"X-Error-Code": "RepoNotFound"}
        elif not (folder / file).exists():
            status, headers["X-Error-Code"] = 404, "EntryNotFound"
        else:
            body = (folder / file).read_bytes()
            headers["ETag"] = hashlib.sha1(body).hexdigest()
        self.send_response(status)
        for header in {**headers, "Content-Length": len(body)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(models, tmp_path, home):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        weights = Path(models["open_clip"].split(":")[2])
        server.main = OLD
        server.repos = {
            ("org/model", OLD): Path(models["clip"]),
            ("org/model", NEW): Path(models["siglip"]),
            ("org/open", OLD): weights,
            ("timm/vit_base_patch32_clip_224.openai", OLD): weights,
        }
        address = f"http://127.0.0.1:{server.server_port}"
        server.env = os.environ | {"HF_ENDPOINT": address, "HF_HUB_OFFLINE": "0", "HF_HOME": str(tmp_path / "hf")}
        server.env |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_CACHE": str(tmp_path / "hf" / "hub")}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


SAVE = """
import sys, json, pathlib
from unskew.models.folder import write_folder
from unskew.models.family import Source
from unskew.models.references import locate
from unskew.models.model import Identity, Model
bases = [locate(Source(ref)).base for ref in sys.argv[2:]]
write_folder(pathlib.Path(sys.argv[1]), Model("m", "m", bases[0], Identity(image="", text="")))
print(json.dumps([(base.weights.commit, base.weights.names, base.config) for base in bases]))
"""


def test_a_name_follows_the_hub_and_a_folder_keeps_its_commit(hub, tmp_path):
    refs = ["org/model", "open_clip:hf-hub:org/open", "open_clip:ViT-B-32@openai"]
    model, from_hub, tagged = json.loads(python(SAVE, tmp_path / "pinned", *refs, env=hub.env))
    assert model[:2] == [OLD, ["config.json", "model.safetensors"]]
    assert from_hub[:2] == tagged[:2] == [OLD, ["open_clip_model.safetensors"]]
    assert tagged[2]["model_cfg"]["quick_gelu"]
    assert [path.name for path in (tmp_path / "pinned").iterdir()] == ["unskew.json"]

    hub.main = NEW
    elsewhere = hub.env | {"HF_HUB_CACHE": str(tmp_path / "another-machine")}
    for env in (elsewhere, elsewhere | {"HF_HUB_OFFLINE": "1"}):
        found = json.loads(python(SAVE, tmp_path / "again", "org/model", tmp_path / "pinned", env=env))
        assert [commit for commit, *_ in found] == [NEW, OLD]


def test_an_adapter_keeps_the_revision_of_its_base_and_a_subfolder_is_pinned(hub, models, tmp_path):
    for name in ("adapter", "wrapped"):
        (tmp_path / name).mkdir()
        hub.repos[f"org/{name}", NEW] = tmp_path / name
    base = {"base_model_name_or_path": "org/model", "revision": OLD}
    (tmp_path / "adapter/adapter_config.json").write_text(json.dumps(base))
    (tmp_path / "adapter/adapter_model.safetensors").write_bytes(b"located, and not loaded")
    shutil.copytree(models["clip"], tmp_path / "wrapped/0_CLIPModel")
    (tmp_path / "wrapped/modules.json").write_text(json.dumps([{"path": "0_CLIPModel", "type": "CLIPModel"}]))
    hub.main = NEW

    (adapted,) = json.loads(python(SAVE, tmp_path / "adapted", "org/adapter", env=hub.env))
    manifest = json.loads((tmp_path / "adapted/unskew.json").read_text())
    assert (adapted[0], manifest["adapter"]["commit"], manifest["format"]) == (OLD, NEW, 2)

    (wrapped,) = json.loads(python(SAVE, tmp_path / "pinned", "org/wrapped", env=hub.env))
    elsewhere = hub.env | {"HF_HUB_CACHE": str(tmp_path / "another-machine")}
    assert json.loads(python(SAVE, tmp_path / "again", tmp_path / "pinned", env=elsewhere)) == [wrapped]
    assert wrapped[:2] == [NEW, ["config.json", "model.safetensors"]]


def test_a_name_keeps_its_commit_within_one_run(monkeypatch, tmp_path):
    heads = iter([OLD, NEW])
    monkeypatch.setattr(sources, "_download", lambda repo, name, commit: tmp_path / (commit or next(heads)) / name)
    with sources.one_commit_each():
        within = [sources.Files.open("org/model", ["config.json"]).commit for _ in range(2)]
    assert (within, sources.Files.open("org/model", ["in/a/subfolder.json"]).commit) == ([OLD, OLD], NEW)


@pytest.mark.parametrize(("name", "advice"), [("org/gated", "accept its terms"), ("org/misspelt", "check its name")])
def test_a_model_that_cannot_be_had_is_one_line(hub, people, name, advice):
    done = cli_process("audit", name, "--data", people, env=hub.env)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert name in done.stderr
    assert advice in done.stderr


def test_another_node_gets_the_drivers_commit_and_an_outage_there_is_not_the_models_fault(hub):
    code = """
import sys, pathlib
from unskew.errors import StorageError
from unskew.models.files.hub import Files
try:
    print(Files(pathlib.Path("/on/the/driver"), ("config.json",), "org/model", sys.argv[1]).here().paths[0].read_text())
except StorageError as error:
    print(error)
"""
    hub.main = NEW
    assert json.loads(python(code, OLD, env=hub.env))["model_type"] == "clip"
    assert "a worker has no copy of org/model" in python(code, "c" * 40, env=hub.env)
