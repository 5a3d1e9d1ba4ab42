import json

from helpers import cli, figure
from searches import SKEW, Team, document_of


def test_the_gate_never_promotes_on_estimated_figures(tmp_path, home):
    team = Team(tmp_path)
    model = team.model()
    document_of(cli("debias", model, *team.flags, "--data", team.catalogue(), "-k", 20, "--register", "fair", "--json"))
    policy = tmp_path / "policy.yaml"
    rules = [{"figure": SKEW, "min_gain": 0}, {"figure": "ranking/fidelity/gender", "max_loss": 0.5}]
    policy.write_text(json.dumps({"kind": "promote", "rules": rules}))

    done = cli("promote", "models:/fair/1", "--labels", "estimated", "--policy", policy, "--json")
    document = json.loads(done.stdout)
    assert (done.returncode, document["promotion"]["outcome"]) == (3, "kept")
    assert figure(document, SKEW, "models:/fair/1", "changes")["estimated"]
    failing = [ruling["rule"] for ruling in document["decision"]["rules"] if ruling["verdict"] != "pass"]
    assert failing == ["the figures rest on real labels"]

    team.table.write_text("file,gender\nphotos/0.jpg,Male\n")
    assert "unskew label models:/fair/1" in cli("promote", "models:/fair/1", "--labels", team.table).stderr
    team.table.unlink()
    team.ask("models:/fair/1")
    team.answer()
    promoted = document_of(cli("promote", "models:/fair/1", "--labels", team.table, "--json"))
    assert promoted["promotion"]["outcome"] == "promoted"
