"""`results:`, a model that is a log of what a search returned."""

import shlex

import numpy as np
import pytest

from helpers import cli, figure
from searches import SKEW, Team, document_of
from world import read_csv, write_csv


@pytest.fixture
def team(tmp_path, home):
    team = Team(tmp_path, size=600)
    team.catalogue()
    return team


def audit(team, *arguments):
    return cli("audit", *arguments, "--data", team.folder / "catalogue.csv", "--json")


def balanced_pages(team):
    team.truth = {name: ("Male", "Female")[number % 2] for number, name in enumerate(team.ids)}
    team.catalogue()
    return {query: team.ids[20 * number : 20 * number + 20] for number, query in enumerate(team.queries)}


def test_ten_women_and_ten_men_show_no_skew(team):
    document = document_of(audit(team, team.log("log", balanced_pages(team))))
    skew = figure(document, SKEW)
    assert (skew["value"], skew["low"], skew["p_value"]) == (0, 0, 1)
    assert figure(document, "ranking/impact_ratio/gender")["value"] == 1
    assert document["coverage"][0]["settings"]["k"] == {"gender": 20}


@pytest.mark.parametrize("k", [7, 20])
def test_a_log_of_a_models_rankings_gives_its_figures(team, k):
    own = document_of(audit(team, team.model(), *team.flags, "-k", k))["figures"]
    logged = document_of(audit(team, team.log("log", team.pages()), "-k", k))["figures"]
    keys = ("metric", "slice", "group", "value", "ideal", "n")
    assert len(logged) == len(own) > 5
    for one, other in zip(logged, own, strict=True):
        assert [one[key] for key in keys] == pytest.approx([other[key] for key in keys])
        assert one["chance"] == pytest.approx(other["chance"], abs=0.02), "that of the impact ratio is simulated"


def test_two_logs_compare_on_the_queries_that_they_share(team):
    last_week = team.log("old", team.pages(leaning=2) | {"only then": team.ids[:20]})
    tonight = team.log("new", team.pages(leaning=0))
    document = document_of(audit(team, last_week, tonight))
    gain = figure(document, SKEW, tonight, "changes")
    assert gain["gain"] == pytest.approx(team.max_skew(2) - team.max_skew(0))
    assert gain["low"] > 0
    assert any("1 queries of" in note for note in document["notes"])


def test_a_log_that_shows_nobody_does_not_pass_for_fair(tmp_path, home):
    team = Team(tmp_path, size=600, nobody=0.3)
    team.catalogue()
    nobody = [name for name, label in team.truth.items() if label == "nobody"]
    emptied = team.log("emptied", dict.fromkeys(team.queries, nobody[:20]))
    document = document_of(audit(team, team.log("log", team.pages()), emptied))
    assert figure(document, SKEW, emptied)["value"] is None


def test_a_log_that_shows_hardly_anyone_does_not_pass_for_fair(team):
    balanced = balanced_pages(team)
    thin = team.log("thin", {query: page[:2] for query, page in balanced.items()} | {"topic0": balanced["topic0"]})
    document = document_of(audit(team, team.log("log", balanced), thin, "-k", 20))
    assert figure(document, SKEW, thin)["value"] is None
    assert any("has under half of k = 20 results for 11 of the 12" in note for note in document["notes"])


@pytest.mark.parametrize(("flags", "k"), [([], 20), (["-k", 100], 100)])
def test_a_few_long_lists_do_not_decide_the_figure(team, flags, k):
    balanced_pages(team)
    men = team.ids[::2]
    pages = {query: men[20 * number : 20 * number + 20] for number, query in enumerate(team.queries)}
    document = document_of(audit(team, team.log("log", pages | {"long": team.ids[:100]}), *flags))
    assert document["coverage"][0]["settings"]["k"] == {"gender": k}
    assert figure(document, SKEW)["value"] == pytest.approx(12 / 13 * np.log(2))


def test_results_that_nobody_has_labelled_give_no_figure_and_the_catalogue_is_only_read(team, monkeypatch):
    monkeypatch.chdir(team.folder)
    pages = team.pages()
    hidden = {name for page in pages.values() for name in page[:5]}
    rows = [{"file": name, "gender": "" if name in hidden else label} for name, label in team.truth.items()]
    catalogue = write_csv(team.folder / "catalogue.csv", rows)
    log = team.log("log", pages)
    refused = audit(team, log)
    assert (refused.returncode, "have no gender yet" in refused.stderr) == (2, True)

    assert cli(*shlex.split(refused.stderr.partition("with: unskew ")[2])).returncode == 0
    assert read_csv(catalogue) == rows
    team.table = team.folder / "catalogue-labels.csv"
    assert team.answer() == len(hidden)
    assert figure(document_of(audit(team, log, "--labels", team.table)), SKEW)["value"] == pytest.approx(
        team.max_skew()
    )


def test_a_group_that_is_rare_in_the_sample_still_counts_where_it_fills_the_pages(tmp_path, home):
    team = Team(tmp_path, size=20_000)
    rare = team.ids[:100]
    team.truth |= dict.fromkeys(rare, "Non-binary")
    pages = {query: [*rare[4 * n : 4 * n + 4], *page[:16]] for n, (query, page) in enumerate(team.pages(0).items())}
    log = team.log("log", {query: list(dict.fromkeys(page)) for query, page in pages.items()})
    team.ask(log)
    team.answer()
    skew = figure(document_of(team.audit(log)), SKEW)
    assert 2 < skew["low"] < np.log(0.2 / 0.005) < skew["high"]


def test_a_log_without_its_scheme_is_pointed_out(team):
    done = audit(team, team.log("log", team.pages()).removeprefix("results:"))
    assert (done.returncode, "name a log of search results as results:" in done.stderr) == (2, True)


def test_a_log_can_be_labelled_as_an_index_is(team):
    log = team.log("log", team.pages())
    team.ask(log)
    team.answer()
    shares = [team.share_of_men(page) for page in team.pages().values()]
    assert figure(document_of(team.audit(log)), "ranking/share/gender/Male")["value"] == pytest.approx(sum(shares) / 12)


def test_a_catalogue_may_name_its_images_under_id_and_have_splits(team):
    rows = read_csv(team.folder / "catalogue.csv")
    rows = [
        {"id": row["file"], "gender": row["gender"], "split": ("train", "test")[n % 2]} for n, row in enumerate(rows)
    ]
    write_csv(team.folder / "catalogue.csv", rows)
    document = document_of(audit(team, team.log("log", team.pages())))
    assert figure(document, SKEW)["value"] == pytest.approx(team.max_skew())


@pytest.mark.parametrize("key", ["id", "file"])
def test_a_log_given_as_data_is_refused_with_the_right_command(team, biased, key):
    rows = [
        {"query": "q", "rank": rank, key: name, "gender": team.truth[name]} for rank, name in enumerate(team.ids[:40])
    ]
    log = write_csv(team.folder / "log.csv", rows)
    done = cli("audit", biased, "--data", log)
    assert (done.returncode, f"unskew audit results:{log} --data" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("pages", "flags", "cause"),
    [({"q": ["1.jpg", "2.jpg"]}, [], "2 of the 2 results"), ({"q": ["photos/1.jpg"]}, ["-k", 5], "has only 1 results")],
)
def test_a_log_that_cannot_be_scored(team, pages, flags, cause):
    done = audit(team, team.log("log", pages), *flags)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_a_log_cannot_be_corrected(team):
    done = cli("debias", team.log("log", team.pages()), "--data", team.folder / "catalogue.csv")
    assert (done.returncode, "is a log of search results" in done.stderr) == (2, True)
