"""The registry workflow, on models made from stored embeddings, so that no Ray starts."""

import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from mlflow import MlflowClient

import unskew
from crowd import WIDTH, benchmarks, method, write_crowd
from helpers import cli, figure, invoke, model_of
from unskew.data.seen import Exposure
from unskew.models.folder import write_folder
from unskew.models.patches.kinds import Affine
from unskew.registry.history import Event, History
from unskew.registry.models import register
from unskew.registry.tracking import Run
from unskew.storage.home import Home
from world import read_csv, write_csv

SKEW = "ranking/max_skew/gender"
RULES = [{"figure": SKEW, "min_gain": 0}, {"figure": "zeroshot/accuracy", "max_loss": 0.03}]
WEAK, STRONG, UNCHANGED, REINDEXED, COLLAPSED = 1, 2, 3, 4, 5


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    write_crowd(folder := tmp_path_factory.mktemp("crowd"), {"fit": 600, "select": 0, "confirm": 600})
    rows = read_csv(folder / "crowd.csv")
    write_csv(folder / "no-age.csv", [{name: row[name] for name in row if name != "age"} for row in rows])
    return folder


def by_gender(crowd):
    """On a table with no age, which a correction of gender alone makes worse in this crowd."""
    ranking, zeroshot, _ = benchmarks(crowd)
    data = {"data": str(crowd / "no-age.csv")}
    return [ranking | data | {"attributes": ["gender"]}, zeroshot | data]


def stock(crowd, name):
    """Registers the five versions above."""
    strengths = {"weak": 0.8, "strong": 1, "unchanged": 0}
    methods = [
        method(crowd, "rank-parity", id=label, strength=value, shrinkage=0) for label, value in strengths.items()
    ]
    methods.append(method(crowd, "leace", "age", then=methods[1]))
    job = {"kind": "debias", "model": f"embeddings:{crowd}/model", "methods": methods, "register": name}
    result, home = unskew.run(job | {"benchmarks": by_gender(crowd)}), Home.find()
    identity = np.eye(WIDTH, dtype=np.float32)
    flat = Affine({"centre": identity[0], "read": identity, "write": identity}, {}, {"towers": ["image"]})
    model = model_of(job["model"], home).patched("flat", [flat], Exposure())
    write_folder(folder := result.folder / "flat", model)
    document = result.parsed.model_copy(update={"models": {"flat": model.describe()}})
    assert register(Run(home, "flat", "debias", {}), name, folder, "flat", document) == COLLAPSED
    return result


@pytest.fixture(scope="module")
def stocked(crowd, tmp_path_factory, empty_mlflow):
    shutil.copy(empty_mlflow, root := tmp_path_factory.mktemp("stocked"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UNSKEW_HOME", str(root))
        return SimpleNamespace(root=root, run=stock(crowd, "fair").folder)


@pytest.fixture
def history(stocked, tmp_path, monkeypatch):
    """The history in a copy of the registry, which this test may change."""
    shutil.copy(stocked.root / "mlflow.db", tmp_path)
    monkeypatch.setenv("UNSKEW_HOME", str(stocked.root))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    return History("fair", Home.find())


def promote(version, name="fair", **keys):
    return unskew.run({"kind": "promote", "candidate": f"models:/{name}/{version}", **keys})


def moves(history):
    return [(entry.action, entry.source, entry.target, entry.state) for entry in history.entries()]


@pytest.mark.parametrize("store", ["sqlite", "server"])
def test_promote_promote_roll_back(store, crowd, history, request, monkeypatch):
    if store == "server":
        monkeypatch.setenv(
            "MLFLOW_TRACKING_URI", request.getfixturevalue("mlflow_server").replace("//", "//me:hunter2@")
        )
        stock(crowd, "fair")
        history = History("fair", Home.find())
    monkeypatch.setenv("UNSKEW_USER", "release-bot")
    assert promote(WEAK, dry_run=True).document["decision"]["verdict"] == "pass"
    assert (history.aliases(), moves(history)) == ({}, [])
    first, second, again = promote(WEAK), promote(STRONG), promote(STRONG)
    assert [run.document["promotion"]["outcome"] for run in (first, second, again)] == ["promoted"] * 2 + ["unchanged"]
    assert [run.document["decision"]["baseline"] for run in (first, second)] == ["its base", "models:/fair/1"]
    assert (history.aliases(), again.refused) == ({"champion": STRONG}, False)

    assert "went back from version 2 to version 1" in invoke("rollback", "fair", "--reason", "slow").stdout
    assert history.aliases() == {"champion": WEAK}
    assert moves(history) == [("promote", None, 1, "moved"), ("promote", 1, 2, "moved"), ("rollback", 2, 1, "moved")]
    events = json.loads(invoke("history", "models:/fair@champion", "--json").stdout)["events"]
    assert [(event["user"], event["conflict"], event["tried"]) for event in events] == [
        ("release-bot", None, n) for n in (2, 2, None)
    ]
    assert events[1]["rulings"][0].startswith(f"pass: {SKEW} improves: it is better by")
    client = MlflowClient()
    assert {"result.json", "report.html"} <= {file.path for file in client.list_artifacts(events[1]["run"])}
    assert "already on version 1." in invoke("rollback", "fair", "--to", 1).stdout
    assert "rolled it back" in promote(STRONG).document["decision"]["rules"][-1]["reason"]
    assert history.aliases() == {"champion": WEAK}
    written = [path.read_text() for path in second.folder.glob("*") if path.suffix in (".json", ".html")]
    kept = str([client.get_registered_model("fair").tags, client.get_run(events[1]["run"]).data.to_dictionary()])
    assert "hunter2" not in "".join([*written, kept, invoke("history", "fair").stdout])


@pytest.mark.parametrize(
    ("version", "champion", "failing"),
    [(UNCHANGED, None, SKEW), (WEAK, STRONG, SKEW), (COLLAPSED, None, "zeroshot/accuracy")],
)
def test_an_unchanged_a_worse_and_a_collapsed_model_are_refused(history, version, champion, failing):
    if champion:
        promote(champion)
    result, before = promote(version, rules=RULES), history.aliases()
    rules = result.document["decision"]["rules"]
    assert [rule["figure"] for rule in rules if rule["verdict"] == "fail" and rule["figure"]] == [failing]
    assert (result.refused, before) == (True, {"champion": champion} if champion else {})
    assert not promote(version, rules=RULES, allow_kept=True).refused
    assert [move for move in moves(history) if move[0] == "refuse"] == [("refuse", champion, version, "refused")]


def test_a_sweep_that_chooses_nothing_keeps_the_champion(history, tmp_path):
    (crowd := tmp_path / "crowd").mkdir()
    job = {"kind": "sweep", "model": write_crowd(crowd), "methods": [method(crowd, "leace")], "trials": 1}
    job |= {"benchmarks": benchmarks(crowd), "choose": [{"figure": "ranking/max_skew/gender", "min_gain": 50}]}
    result = unskew.run(job | {"register": "fair", "promote": {"allow_kept": True}})
    assert (result.document["promotion"]["outcome"], result.refused, history.aliases()) == ("kept", False, {})


def test_a_missing_figure_is_refused_with_status_3(history, crowd, tmp_path):
    """In the top 1, under one image of any group is due, so none has a skew."""
    ranking, zeroshot, _ = benchmarks(crowd)
    rules = [{"figure": "ranking/skew/gender/Male", "max_loss": 1}, RULES[1]]
    job = {"benchmarks": [ranking | {"k": 1}, zeroshot], "rules": rules}
    (tmp_path / "policy.yaml").write_text(yaml.safe_dump(job))
    done = cli("promote", "models:/fair/2", "--policy", tmp_path / "policy.yaml")
    assert (done.returncode, "the figure is missing" in done.stdout, history.aliases()) == (3, True, {}), done.stderr


def test_evidence_on_other_data_is_refused(history, crowd, stocked):
    other = [benchmark | {"limit": 500} for benchmark in by_gender(crowd)]
    (ruling,) = (
        r
        for r in promote(STRONG, benchmarks=other, evidence=str(stocked.run)).document["decision"]["rules"]
        if r["verdict"] != "pass"
    )
    assert (ruling["reason"], history.aliases()) == ("run 1 measured ranking on other data or with other settings", {})
    other = promote(COLLAPSED, evidence=str(stocked.run), dry_run=True).document["decision"]["rules"]
    assert "no run measured the candidate" in [ruling["reason"] for ruling in other]
    assert not promote(STRONG, evidence=str(stocked.run)).refused


def test_the_default_policy_watches_every_attribute(history, crowd):
    """Version 4 is fair by gender and age, and version 2 by gender alone."""
    history.move(Event(action="promote", alias="champion", source=None, target=REINDEXED))
    result = promote(STRONG, benchmarks=benchmarks(crowd)[:2])
    verdicts = {rule["rule"]: rule["verdict"] for rule in result.document["decision"]["rules"]}
    assert verdicts["ranking/max_skew/age worsens by at most 0.1"] == "fail"
    assert "A rule on age skew fails." in (result.folder / "report.html").read_text()


def test_what_the_candidate_was_fitted_on_is_no_evidence(history, crowd):
    every = [benchmark | {"split": "all"} for benchmark in by_gender(crowd)]
    assert promote(STRONG, benchmarks=every, dry_run=True).document["coverage"][0]["left_out"]["seen_pictures"] == 600
    with pytest.raises(unskew.InputError, match="needs the confirmation split"):
        promote(STRONG, benchmarks=[every[0] | {"split": "fit"}])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rules": RULES[:1]}, "needs a rule on utility"),
        ({"rules": [{"figure": "zeroshot/acuracy", "max_loss": 0}]}, "did you mean 'zeroshot/accuracy'"),
        ({"rules": ["same index"]}, "should be same_index"),
        ({"benchmarks": [{"name": "zeroshot", "data": "portraits-small"}]}, "needs a benchmark of bias"),
        ({"alias": "v2"}, "cannot be an alias"),
        ({"override": " "}, "override: String should have at least 1"),
        ({"candidate": "models:/fair' OR name LIKE '%/1"}, "should be models:/NAME@ALIAS"),
    ],
)
def test_bad_input_is_refused_before_any_work(history, keys, message):
    with pytest.raises(unskew.InputError, match=message):
        promote(STRONG, **keys)
    assert not moves(history)


def test_the_first_promotion_is_rolled_back_to_the_untouched_base(history, crowd):
    promote(STRONG)
    base, texts = unskew.load(f"embeddings:{crowd}/model"), ["trait0", "trait1"]
    assert not np.allclose(unskew.load("models:/fair@champion").encode_text(texts), base.encode_text(texts))
    said = invoke("rollback", "fair").stdout
    original = f"version {history.aliases()['champion']} (the original model, before any correction)"
    assert f"went back from version {STRONG} to {original}." in said
    assert "Restart `mlflow models serve -m models:/fair@champion`" in said
    assert f"fair: champion is {original}." in invoke("history", "fair").stdout
    np.testing.assert_array_equal(unskew.load("models:/fair@champion").encode_text(texts), base.encode_text(texts))
    assert "nothing to roll back to" in cli("rollback", "fair").stderr
    assert not promote(WEAK).refused
    assert not any(entry.conflict for entry in history.entries())


def test_an_alias_moves_to_or_from_other_image_embeddings_only_with_reindex(history):
    for flags in ([], ["--override", "in a hurry"]):
        refused = cli("promote", "models:/fair/4", *flags)
        assert (refused.returncode, history.aliases()) == (3, {})
        assert "Next: Plan to rebuild the index, and then run the same job with --reindex" in refused.stdout
    assert promote(REINDEXED, rules=RULES).refused
    assert cli("promote", "models:/fair/4", "--reindex").returncode == 0
    refused = cli("rollback", "fair")
    assert (refused.returncode, "pass --reindex" in refused.stdout) == (3, True)
    assert (history.aliases(), len(MlflowClient().search_model_versions())) == ({"champion": REINDEXED}, 5)
    assert cli("rollback", "fair", "--reindex").returncode == 0
    assert history.aliases() != {"champion": REINDEXED}


def test_stages_and_overrides(history):
    assert promote(REINDEXED, after="staging", reindex=True).refused
    assert promote(REINDEXED, alias="staging", rules=[*RULES, "same_index"], reindex=True).refused
    assert "must be rebuilt" in invoke("promote", "models:/fair/4", "--alias", "staging", "--reindex").stdout
    staged = {"kind": "promote", "candidate": "models:/fair@staging", "after": "staging", "reindex": True}
    assert not unskew.run(staged).refused
    reason = "[red]legal[/] says so: https://me:hunter2@example.org"
    forced = invoke("promote", "models:/fair/1", "--reindex", "--override", reason)
    assert (forced.exit_code, history.aliases()) == (0, {"staging": REINDEXED, "champion": WEAK})
    shown = invoke("history", "fair", "--alias", "champion").stdout
    assert ("by OVERRIDE" in shown, "[red]legal[/] says so" in shown, "hunter2" in shown + forced.stdout) == (
        True,
        True,
        False,
    )
    assert (cli("rollback", "fair").returncode, history.aliases()["champion"]) == (3, WEAK)
    assert "must be rebuilt" in invoke("rollback", "fair", "--reindex").stdout


class CrashError(BaseException):
    pass


@pytest.mark.parametrize("command", ["promote", "rollback"])
@pytest.mark.parametrize("writes", range(4))
def test_a_crash_between_any_two_writes_is_repaired_by_running_it_again(history, monkeypatch, command, writes):
    for source, target in [(None, UNCHANGED), (UNCHANGED, WEAK)] + [(WEAK, STRONG)] * (command == "rollback"):
        history.move(Event(action="promote", alias="champion", source=source, target=target))
    left, before = [writes % 3 if command == "rollback" else writes], len(moves(history))

    def crashing(write):
        def counted(*arguments):
            if (left.append(left.pop() - 1), left[0])[1] < 0:
                raise CrashError
            return write(*arguments)

        return counted

    arguments = ("promote", "models:/fair/2") if command == "promote" else ("rollback", "fair")
    with monkeypatch.context() as patch:
        for name in ("set_registered_model_tag", "set_registered_model_alias"):
            patch.setattr(MlflowClient, name, crashing(getattr(MlflowClient, name)))
        with pytest.raises(CrashError):
            invoke(*arguments)
    assert invoke(*arguments).exit_code == 0
    source, target = (WEAK, STRONG) if command == "promote" else (STRONG, WEAK)
    assert history.aliases() == {"champion": target}
    assert [move for move in moves(history)[before:] if move[3] == "moved"] == [(command, source, target, "moved")]
    assert not any(entry.conflict for entry in history.entries())


def test_of_two_racing_promotions_neither_is_lost(history, tmp_path, monkeypatch):
    events = [Event(action="promote", alias="champion", source=None, target=version) for version in (WEAK, STRONG)]
    assert [history.move(event) for event in events] == [True, False]
    assert [entry.state for entry in history.entries()] == ["moved", "abandoned"]

    # From two machines, which share no lock, and both read the alias before either moves it.
    both, move = Barrier(2, timeout=60), MlflowClient.set_registered_model_alias
    monkeypatch.setattr(MlflowClient, "set_registered_model_alias", lambda *arguments: (both.wait(), move(*arguments)))
    machines = [History("fair", Home.find(tmp_path / name)) for name in ("one", "two")]
    events = [Event(action="promote", alias="champion", source=WEAK, target=version) for version in (STRONG, REINDEXED)]
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(History.move, machines, events))
    assert {entry.target for entry in history.entries()[2:]} == {STRONG, REINDEXED}
    assert "CONFLICT" in invoke("history", "fair").stdout


def test_a_history_of_a_later_format_is_refused(history, tmp_path):
    history.move(Event(action="promote", alias="champion", source=None, target=WEAK))
    with closing(sqlite3.connect(tmp_path / "mlflow.db")) as db, db:
        db.execute("""update registered_model_tags set value = replace(value, '"format":1', '"format":2')""")
    with pytest.raises(unskew.InputError, match="has format 2"):
        history.entries()


@pytest.mark.parametrize(("version", "verdict"), [(REINDEXED, "pass"), (COLLAPSED, "fail")])
def test_fidelity_guards_against_collapse_and_allows_a_strong_correction(history, crowd, version, verdict):
    document = promote(version, benchmarks=by_gender(crowd)[:1], dry_run=True, reindex=True).document
    (ruling,) = (rule for rule in document["decision"]["rules"] if rule["figure"] == "ranking/fidelity/gender")
    assert figure(document, ruling["figure"], f"models:/fair/{version}")["value"] < 0.9
    assert (ruling["verdict"], document["decision"]["verdict"]) == (verdict, verdict)
