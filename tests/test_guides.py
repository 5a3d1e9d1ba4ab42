"""Each guide's commands, in their order and to the end, with tiny models in the place of the real ones.

A test unpacks all of its guide's commands, so it fails if the guide gains one that nothing runs.
"""

import json
import os
import re
import shlex
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

import language
import unskew
import world
from benchmarks.material import SIGLIP
from helpers import cli, figure
from newcomer import GUIDES, ROOT, blocks_of, commands_of, hub_folder, shell_in
from searches import SKEW, Team, served_by_the_champion
from servers import answering, free_port
from unskew.version import VERSION


def typed(command, *more):
    """Runs one of unskew's commands in this process, which is quicker than a shell, and gives what it printed."""
    program, *arguments = shlex.split(command)
    assert program == "unskew"
    done = cli(*arguments, *more)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def result_of(command):
    return json.loads(typed(command, "--json"))


def test_a_search_is_checked_and_then_corrected(tmp_path, home, monkeypatch):
    team = Team(tmp_path, queries=30)
    team.write_index("vectors", team.ids, team.vectors)
    world.touch(tmp_path / "photos", *team.ids)
    monkeypatch.chdir(tmp_path)
    model = shlex.quote(team.model(leaning=0.3))
    first_look, ask, audit, audit_the_log, fit, ask_again, promote, export = (
        command.replace(SIGLIP, model)
        for guide in ("check-a-search.md", "correct-a-search.md")
        for command in commands_of(GUIDES / guide)
    )

    assert figure(result_of(first_look), SKEW)["p_value"] < 0.05
    typed(ask)
    assert 400 <= team.answer() <= 400 + 30 * 20
    assert figure(result_of(audit), SKEW)["p_value"] < 0.05

    typed(fit)
    typed(ask_again)
    assert team.answer() > 0
    promoted = result_of(promote)
    assert promoted["promotion"]["outcome"] == "promoted"
    typed(export)
    card = Path("fair-search/README.md").read_text()
    assert "rests on: real labels on the first pages" in card
    assert f"better by {figure(promoted, SKEW, 'models:/fair/1', 'changes')['gain']:.3f}" in card

    world.write_csv(Path("last-night.csv"), served_by_the_champion())
    team.catalogue()
    assert figure(result_of(audit_the_log), SKEW)["value"] < 0.05


def write_staff(header):
    """Its images are noise, with a tint for each gender."""
    rng = np.random.default_rng(0)
    rows = []
    for number in range(3000):
        pixels = rng.normal(128, 40, (16, 16, 3)) + np.multiply([50, 0, -50], number % 2)
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(f"{number}.png")
        rows.append(dict(zip(header, (f"{number}.png", "FM"[number % 2], "ABC"[number % 3]), strict=True)))
    world.write_csv(Path("staff.csv"), rows)


def test_a_release_is_gated_served_and_rolled_back(tmp_path, monkeypatch):
    """This one is typed into a real shell, with a new home."""
    shell = shell_in(tmp_path, monkeypatch)
    guide = GUIDES / "gate-a-release.md"
    audit, fit, promote, serve, ask, roll_back, history = commands_of(guide)
    (table,) = blocks_of(guide, "csv")
    write_staff(table.splitlines()[0].split(","))

    shell(audit)
    (audited,) = map(unskew.Result, tmp_path.glob(".unskew/runs/*"))
    assert figure(audited.document, SKEW)["p_value"] < 0.05
    shell(fit)
    shell(promote)

    port = str(free_port())
    with answering(["sh", "-c", serve.replace("5001", port)], f"http://127.0.0.1:{port}/ping"):
        (answer,) = json.loads(shell(ask.replace("5001", port)))["predictions"]
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", os.environ["HF_HUB_CACHE"])  # it is read on import
    expected = unskew.load("models:/fair/1").encode_text("a doctor")[0]
    np.testing.assert_allclose(answer["embedding"], expected, atol=1e-5)

    typed(roll_back)
    recorded = result_of(history)
    assert len(recorded["events"]) == 2
    assert recorded["aliases"] == {"champion": 2}  # the original model, which the rollback registered


def test_checkpoints_are_compared(models, tmp_path, home, monkeypatch):
    monkeypatch.chdir(tmp_path)
    world.write_run(tmp_path / "run", models["siglip"], (500, 1000, 1500))
    world.write_people(tmp_path, {"confirm": 60})
    others = world.read_csv(world.write_people(tmp_path / "others", {"confirm": 60}, seed=1))
    world.write_csv(Path("held-out.csv"), [row | {"file": f"others/{row['file']}"} for row in others])
    check_table, audit, confirm, write_figures = commands_of(GUIDES / "compare-checkpoints.md")

    assert "Female" in typed(check_table)
    assert len(result_of(audit)["leaderboard"]) == 3
    assert Path("all-steps/report.html").is_file()
    changes = result_of(confirm)["changes"]
    assert {"max_skew", "accuracy"} <= {change["metric"] for change in changes}
    assert all(change["model"].endswith("checkpoint-500") for change in changes)
    typed(write_figures)
    assert len({row["model"] for row in world.read_csv(Path("figures.csv"))}) == 3


def test_a_job_is_rendered_for_kubernetes(tmp_path, monkeypatch):
    """Nothing here runs Docker or kubectl. What their commands name must be in the repository or the manifests."""
    guide = GUIDES / "run-on-kubernetes.md"
    commands = commands_of(guide)
    (job,) = blocks_of(guide, "yaml")
    (tmp_path / job.splitlines()[0].removeprefix("# ")).write_text(job)
    own_commands = [command for command in commands if not command.startswith(("docker ", "kubectl "))]
    shell_in(tmp_path, monkeypatch)("\n".join(own_commands))

    rendered = Path("rayjob.yaml").read_text()
    config_map, ray_job = yaml.safe_load_all(rendered)
    assert "portraits-small" in str(config_map["data"])
    assert set(re.findall(r"image: (\S+)", rendered)) == {f"registry.example.com/team/unskew:{VERSION}-cuda"}
    script = "\n".join(commands)
    assert set(re.findall(r"(?:rayjob |job/)(\S+)", script)) == {ray_job["metadata"]["name"]}
    assert set(re.findall(r"-n (\S+)", script)) == {ray_job["metadata"]["namespace"]}
    secrets = set(re.findall(r"secret generic (\S+)", script))
    assert secrets == set(re.findall(r"(?:secretRef:\s+name|secretName): (\S+)", rendered)) - {"unskew-tokens"}
    for path in re.findall(r"k8s/[\w/.]+", guide.read_text()):
        assert (ROOT / path).exists(), path


def test_a_paper_is_repeated(tmp_path, home, monkeypatch):
    monkeypatch.chdir(tmp_path)
    language.write_text_data(tmp_path / "datasets")
    pairs = tmp_path / "datasets/crows_pairs/crows_pairs_anonymized.csv"
    rows = world.read_csv(pairs)
    world.write_csv(pairs, rows[:-20] + [row | {"bias_type": "religion"} for row in rows[-20:]])
    for name, kind in {"google-bert/bert-base-uncased": "bert", "albert/albert-base-v2": "albert"}.items():
        language.write_language(hub_folder(tmp_path, name), kind)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    Path("jobs").symlink_to(ROOT / "jobs")

    for command in commands_of(GUIDES / "repeat-a-paper.md"):
        typed(command)
    table = Path("table.md").read_text()
    assert "bert-base-uncased" in table
    assert "albert-base-v2" in table
