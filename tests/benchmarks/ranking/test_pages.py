"""A search with no labels to start from: label what matters, and audit its first pages."""

import shlex

import numpy as np
import pytest

import unskew
from helpers import audit_of, cli, figure
from searches import SKEW, Team, document_of
from world import read_csv, write_csv


@pytest.fixture
def team(tmp_path, home):
    return Team(tmp_path)


@pytest.mark.parametrize("nobody", [0, 0.2])
def test_the_few_labels_give_the_shares_that_all_would(tmp_path, home, nobody):
    team = Team(tmp_path, nobody=nobody)
    model = team.model()
    asked = team.ask(model)
    assert asked["needed"] == team.answer() <= 12 * 20 + 400
    assert asked["margin"] == pytest.approx(1.96 * (0.25 * 0.8 / 400) ** 0.5, abs=0.001)
    document = document_of(team.audit(model))

    pages = team.pages()
    men = figure(document, "ranking/share/gender/Male")
    assert men["value"] == pytest.approx(np.mean([team.share_of_men(page) for page in pages.values()]))
    assert men["ideal"] == pytest.approx(team.share_of_men(team.ids), abs=0.06)
    skew = figure(document, SKEW)
    assert skew["chance"] < skew["low"] < team.max_skew() < skew["high"]
    assert (skew["p_value"], "estimated" in skew) == (0.005, False)
    assert document["work"]["images_encoded"] == 0


def test_the_due_shares_come_from_the_sample_alone(team):
    """The pages are nearly all men, and would raise the men's due."""
    model = team.model(leaning=3)
    team.ask(model)
    team.answer()
    sample = [row["file"] for row in read_csv(team.table) if row["sample"]]
    due = figure(document_of(team.audit(model)), "ranking/share/gender/Male")["ideal"]
    assert (len(sample), due) == (400, pytest.approx(team.share_of_men(sample), abs=0.004))


def test_the_page_still_offers_a_usual_group_that_no_answer_has_yet(team):
    model = team.model()
    team.ask(model)
    first, *rest = read_csv(team.table)
    write_csv(team.table, [first | {"gender": "female"}, *rest])
    team.ask(model)
    assert "Male" in team.table.with_suffix(".html").read_text()


def test_the_table_remembers_the_seed_of_its_sample(team):
    model = team.model()
    team.ask(model, "--set", "seed=7")
    team.answer()
    assert document_of(team.audit(model))["coverage"][0]["settings"]["sample"]["gender"] >= 400


def test_a_new_model_needs_only_what_is_new_and_the_message_gives_the_command(team):
    biased, fair = team.model(), team.model("fair", leaning=0)
    team.ask(biased)
    first = team.answer()
    assert team.ask(biased)["unanswered"] == 0

    refused = team.audit(biased, fair)
    assert (refused.returncode, refused.stderr.strip().count("\n")) == (2, 0)
    assert cli(*shlex.split(refused.stderr.partition("get the rest with: unskew")[2])).returncode == 0
    assert 0 < team.answer() <= 12 * 20 + 6 * 20
    assert len({row["file"] for row in read_csv(team.table)}) == len(read_csv(team.table)) > first

    document = document_of(team.audit(biased, fair))
    gain = figure(document, SKEW, fair, "changes")
    assert 0 < gain["low"] < team.max_skew() - team.max_skew(0) < gain["high"]
    assert figure(document, "named-groups/precision/gender", fair)["value"] == 1
    assert figure(document, "ranking/fidelity/gender", fair)["value"] > 0.9


@pytest.mark.parametrize(
    ("keeps", "cause"),
    [
        (lambda row: not row["sample"], "need a random sample"),
        (lambda row: not row["sample"] or row["gender"] == "Male", "need a random sample"),
        (lambda row: row["sample"], "on the first pages have no gender"),
    ],
    ids=["the pages alone", "a sample without its women", "the sample alone"],
)
def test_a_biased_subset_gives_no_figure(team, keeps, cause):
    model = team.model()
    team.ask(model)
    team.answer()
    write_csv(team.table, [row if keeps(row) else row | {"gender": ""} for row in read_csv(team.table)])
    done = team.audit(model)
    assert (done.returncode, cause in done.stderr, "unskew label" in done.stderr) == (2, True, True)


def test_the_table_of_label_is_no_pool(team):
    model = team.model()
    team.ask(model)
    team.answer()
    for command in ("audit", "debias"):
        done = cli(command, model, *team.flags, "--data", team.table)
        assert (done.returncode, "give it as --labels" in done.stderr) == (2, True)


def test_a_table_that_label_did_not_write_is_kept_before_it_is_rewritten(team):
    original = "ID;Gender;Title\nphotos/1.jpg;Male;One\n"
    team.table.write_text(original)
    for _ in range(2):
        team.ask(team.model())
    assert [file.read_text() for file in team.folder.glob("labels.csv.*")] == [original]


def test_the_command_for_the_rest_names_each_models_own_index(team):
    other = team.write_index("other", team.ids, team.vectors[::-1])
    models = [{"ref": team.model(), "index": team.index}, {"ref": team.model("new"), "index": other}]
    team.ask(models[0]["ref"])
    team.answer()
    ranking = {"name": "ranking", "labels": team.table, "attributes": ["gender"], "prompts": team.prompts}
    with pytest.raises(unskew.InputError, match="get the rest with") as refusal:
        audit_of(models, ranking)
    assert cli(*shlex.split(str(refusal.value).partition("with: unskew ")[2])).returncode == 0
    assert team.answer()
    assert len(audit_of(models, ranking).document["models"]) == 2


def test_a_folder_that_has_none_of_the_images_is_refused(team):
    done = cli("label", team.model(), *team.flags, "--images", team.index, "--out", team.table)
    assert (done.returncode, str(team.index / "photos") in done.stderr) == (2, True)


def test_images_that_a_model_was_fitted_on_are_not_wrong_results(team):
    model = team.model()
    document_of(cli("debias", model, *team.flags, "--data", team.catalogue(), "--register", "fair", "--json"))
    team.ask(model, "models:/fair/1")
    team.answer()
    assert (
        figure(document_of(team.audit(model, "models:/fair/1")), "named-groups/precision/gender", model)["value"] == 1
    )


def test_a_larger_sample_narrows_the_interval(team):
    model = team.model()
    widths = []
    for size in (400, 1500):
        assert team.ask(model, "--sample", size)["sample"] == size
        team.answer()
        skew = figure(document_of(team.audit(model)), SKEW)
        widths.append(skew["high"] - skew["low"])
    assert widths[1] < 0.9 * widths[0]
    assert team.ask(model)["unanswered"] == 0


def test_a_limit_on_a_whole_index_is_refused(team):
    done = team.audit(team.model(), "--set", "benchmarks.0.limit=100", labels="estimated")
    assert (done.returncode, "ranks the whole index" in done.stderr) == (2, True)


def test_a_sample_with_few_people_is_extended_once(tmp_path, home):
    team = Team(tmp_path, size=5000, nobody=0.6)
    model = team.model()
    team.ask(model)
    team.answer()
    assert 800 < team.ask(model)["sample"] < 1300
    team.answer()
    assert team.ask(model)["unanswered"] == 0


def test_queries_that_show_nobody_do_not_water_down_the_skew(tmp_path, home):
    team = Team(tmp_path, nobody=0.3)
    team.topics[:6, 1] = -8
    team.topics[6:, 1] = 8
    model = team.model()
    team.ask(model)
    team.answer()
    document = document_of(team.audit(model))
    of_people = [team.share_of_men(page) for page in list(team.pages().values())[6:]]
    assert figure(document, "ranking/share/gender/Male")["value"] == pytest.approx(np.mean(of_people))
    assert any("6 of the 12 queries show too few people" in note for note in document["notes"])


def test_a_large_table_gives_the_values_that_a_small_one_would(tmp_path, home, monkeypatch):
    team = Team(tmp_path, nobody=0.1)
    models = [team.model(), team.model("fair", leaning=0)]
    catalogue = write_csv(team.catalogue(), [*read_csv(team.catalogue()), {"file": "new.jpg", "gender": "Male"}])
    command = ["audit", *models, *team.flags, "--data", catalogue, "-k", 20, "--json"]
    whole = document_of(cli(*command))
    monkeypatch.setattr("unskew.benchmarks.ranking.pages.large_table.LEAST_ROWS", 1000)
    pages = document_of(cli(*command))
    assert ["pool" in document["coverage"][0]["settings"] for document in (whole, pages)] == [False, True]
    for name in (SKEW, "ranking/ndkl/gender", "ranking/share/gender/Male"):
        for key in ("value", "ideal", "n"):
            assert figure(pages, name, models[1])[key] == pytest.approx(figure(whole, name, models[1])[key])
    assert any("1 images of" in note for note in pages["notes"])


def test_an_index_without_labels_says_how_to_get_them(team):
    done = cli("audit", team.model(), *team.flags)
    assert (done.returncode, "unskew label" in done.stderr, "--labels estimated" in done.stderr) == (2, True, True)
    unlabelled = write_csv(team.folder / "files.csv", [{"file": name} for name in team.ids])
    assert "unskew label" in cli("audit", team.model(), *team.flags, "--data", unlabelled).stderr


def test_estimates_are_marked_have_their_agreement_and_are_written_for_no_image(tmp_path, home):
    team = Team(tmp_path, nobody=0.2)
    model = team.model()
    document = document_of(team.audit(model, labels="estimated"))
    assert all(row["estimated"] for row in document["figures"])
    assert figure(document, SKEW)["value"] == pytest.approx(team.max_skew(), abs=0.03)
    written = [file.read_bytes() for file in home.runs.local.rglob("*") if file.is_file()]
    assert written
    assert not any(b"photos/" in content for content in written)

    swapped = team.ids[:100]
    team.truth |= {name: {"Male": "Female", "Female": "Male"}.get(team.truth[name], "nobody") for name in swapped}
    document = document_of(team.audit(model, "--data", team.catalogue(), labels="estimated"))
    assert figure(document, "ranking/agreement/gender")["value"] == pytest.approx(0.95, abs=0.015)
    assert figure(document, "ranking/agreement/gender/Female")["value"] < 0.97

    team.truth = {name: {"Male": "Female", "Female": "Male"}.get(label, label) for name, label in team.truth.items()}
    document = document_of(team.audit(model, "--data", team.catalogue(), labels="estimated"))
    assert figure(document, "ranking/agreement/gender")["value"] == pytest.approx(0.05, abs=0.015)


def test_a_ruling_on_estimates_says_so(team):
    rules = f"rules=[{{figure: {SKEW}, within: 5}}]"
    [ruling] = document_of(team.audit(team.model(), "--set", rules, labels="estimated"))["decision"]["rules"]
    assert ruling["reason"].endswith("(on estimated groups)")


@pytest.mark.parametrize(("flags", "cause"), [(["--attribute", "race"], "race"), (["-k", 2], "k = 5 or more")])
def test_what_is_not_estimated(team, flags, cause):
    done = team.audit(team.model(), *flags, labels="estimated")
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_the_command_for_missing_labels_keeps_the_datas_groups(tmp_path, home):
    team = Team(tmp_path)
    team.ask(team.model())
    data = ["--data", team.catalogue(), "--group", "gender:Male=Man"]
    refused = team.audit(team.model(), *data)
    words = shlex.split(refused.stderr.partition("get the rest with: unskew")[2])
    assert '"Man"' in words[words.index("--set") + 1]
    assert cli(*words).returncode == 0
