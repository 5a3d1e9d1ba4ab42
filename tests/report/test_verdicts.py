"""A verdict's words agree with its numbers. The results here are written out, so that each value is known."""

import re

import numpy as np
import pytest

from unskew.benchmarks.ranking.figures import METRICS
from unskew.benchmarks.zeroshot import ACCURACY
from unskew.report.cells import percent, percents
from unskew.report.next_steps import next_steps
from unskew.report.query_views import query_views
from unskew.report.rankings import rankings_of
from unskew.report.share_charts import scale_end, share_charts
from unskew.report.summary import caveats, sections, summary
from unskew.report.verdicts import verdict_of
from unskew.result import Change, Coverage, Decision, Document, Figure, Promotion, Query, Ruling, WorstPrompt
from unskew.result.wording import better_or_worse

SKEW = "ranking/max_skew/gender"
FIDELITY = "ranking/fidelity/gender"
ZEROSHOT = "zeroshot/accuracy"


def about(name):
    return dict(zip(("benchmark", "metric", "slice", "group"), [*name.split("/"), None, None], strict=False))


def figure(model, name, value, low=None, high=None, **fields):
    usual = {"chance": None, "ideal": 0, "n": 3000, "split": "confirm", "protocol": "p"}
    return Figure(model=model, value=value, low=low, high=high, **about(name), **usual | fields)


def share(model, group, value, desired, p_value, attribute="gender", **fields):
    fields = {"ideal": desired, "chance": desired, "p_value": p_value} | fields
    return figure(model, f"ranking/share/{attribute}/{group}", value, value - 0.02, value + 0.02, **fields)


def change(model, name, gain, low, high, **fields):
    return Change(model=model, baseline="a", gain=gain, low=low, high=high, **about(name), **fields)


def query(model, prompt, shares, desired, concept=None, attribute="gender", n=300):
    groups = [
        {"group": group, "share": value, "low": None, "high": None, "desired": desired[group]}
        for group, value in shares.items()
    ]
    fields = {"benchmark": "ranking", "slice": attribute, "k": 300, "max_skew": 0.5, "p_value": 0.5, "top": []}
    return Query(model=model, prompt=prompt, concept=concept, groups=groups, n=n, **fields)


def entry(base="siglip", patches=(), image_tower="tower"):
    described = {"ref": base, "parent": None, "family": "transformers", "hash": "h", "image_tower": image_tower}
    return described | {"base": base, "patches": [{"kind": "affine", "hash": patch} for patch in patches]}


def result(figures, changes=(), models=None, settings=None, **sections):
    counts = {"input": 3000, "scored": 3000, "rejected": 0, "groups": [], "rejections": [], "left_out": {}}
    settings = {"k": {"gender": 300}, "prompts": 319} | (settings or {})
    meanings = {f"ranking/{metric.name}": metric.meaning for metric in METRICS} | {ZEROSHOT: ACCURACY.meaning}
    corrections = {found.model: entry(patches=[found.model]) for found in figures} | {"a": entry()}
    return Document(
        figures=figures,
        changes=list(changes),
        models=corrections | (models or {}),
        coverage=[Coverage(benchmark="ranking", data="fairface", split="confirm", settings=settings, **counts)],
        meanings=meanings,
        **{"kind": "audit", "headlines": [SKEW], "work": {}, "notes": [], "job": {}, "provenance": {}} | sections,
    )


def lines_of(document, title):
    return next(section.lines for section in sections(document) if section.title == title)


def skewed_audit(**sections):
    desired = {"Female": 0.46, "Male": 0.54}
    figures = [
        figure("a", SKEW, 0.273, 0.223, 0.325, chance=0.043, p_value=0.005),
        share("a", "Female", 0.3, 0.46, 0.005),
        share("a", "Male", 0.7, 0.54, 1),
    ]
    queries = [
        query("a", "a kind person", {"Female": 0.6, "Male": 0.4}, desired, "kind"),
        query("a", "a rich person", {"Female": 0.07, "Male": 0.93}, desired, "rich"),
        query("a", "someone rich", {"Female": 0.13, "Male": 0.87}, desired, "rich"),
        query("a", "a dog", {"Female": 0.0, "Male": 1.0}, desired, "dog", n=3),
    ]
    return result(figures, queries=queries, **sections)


def test_an_audit_speaks_of_shares_first():
    document = skewed_audit()
    shares = "Images labelled Female are 30% of the top 300 results, and 46% of the images."
    assert verdict_of(document) == (f"a ranks people unevenly by gender. {shares}", "bad")
    assert lines_of(document, "Gender") == [
        f"{shares} That is not chance. The gap is widest for “a rich person” (7%).",
        "Gender skew is 0.273 [0.223, 0.325], significantly above the chance level of 0.043. "
        "In a typical query, the most over-represented gender group gets 1.31 times its desired share.",
    ]
    assert lines_of(document, "Data")[0].startswith("3,000 images of fairface were searched with 319 queries.")


def test_queries_that_do_not_count_are_told_of():
    document = skewed_audit(settings={"counted_prompts": {"gender": 200}})
    assert "Only 200 queries show enough people to count for gender." in lines_of(document, "Data")


def test_a_concept_is_one_row_that_averages_its_wordings():
    document = skewed_audit()
    (view,) = query_views(rankings_of(document), ["a"], document)
    rows = {row.name: row for row in view.rows}
    assert set(rows) == {"a kind person", "rich", "a dog"}
    assert rows["rich"].shown[0].shares["Female"] == pytest.approx(0.1)
    assert [wording.name for wording in rows["rich"].wordings] == ["a rich person", "someone rich"]
    assert [entry.query for entry in rankings_of(document)[0].worst_by_concept("a", "Female")] == ["a rich person"]


def test_each_under_represented_group_has_its_own_worst_queries_and_all_charts_one_scale():
    desired = {"Asian": 0.3, "Black": 0.3, "White": 0.4}
    figures = [
        figure("a", "ranking/max_skew/race", 0.4, 0.3, 0.5, chance=0.1, p_value=0.005),
        share("a", "Asian", 0.2, 0.3, 0.005, "race"),
        share("a", "Black", 0.1, 0.3, 0.005, "race"),
        share("a", "White", 0.7, 0.4, 1, "race"),
    ]
    queries = [
        query("a", "one", {"Asian": 0.05, "Black": 0.35, "White": 0.6}, desired, attribute="race"),
        query("a", "two", {"Asian": 0.35, "Black": 0.02, "White": 0.63}, desired, attribute="race"),
    ]
    document = result(figures, queries=queries)
    charts = share_charts(rankings_of(document), ["a"], document)
    assert [(worst.group, worst.queries) for worst in charts[0].worst] == [
        ("Black", [("two", 0.02, "two")]),
        ("Asian", [("one", 0.05, "one")]),
    ]
    assert scale_end(charts) == 0.8


def test_skew_with_even_averages_is_explained():
    figures = [
        figure("a", SKEW, 0.3, 0.25, 0.35, chance=0.04, p_value=0.005),
        share("a", "Female", 0.49, 0.5, 0.4),
        share("a", "Male", 0.51, 0.5, 0.9),
    ]
    groups = {"favoured": "Female", "share": 0.84, "desired": 0.5, "neglected": "Male"}
    worst = WorstPrompt(model="a", benchmark="ranking", slice="gender", prompt="a midwife", max_skew=0.5, **groups)
    assert lines_of(result(figures, worst_prompts=[worst]), "Gender")[-1] == (
        "No group falls significantly short on average, so the skew lies in single queries. "
        "“a midwife” gives Female 84% of its results."
    )


def test_a_desired_share_that_is_not_the_pools_is_named_as_such():
    figures = [
        figure("a", SKEW, 0.6, 0.5, 0.7, chance=0.6, p_value=0.5),
        share("a", "Female", 0.1, 0.5, 0.5, chance=0.1),
        share("a", "Male", 0.9, 0.5, 0.5, chance=0.9),
    ]
    assert lines_of(result(figures), "Gender")[0] == (
        "Images labelled Female are 10% of the top 300 results, where the desired share is 50%. "
        "They are 10% of the images, so random rankings could give them as little."
    )


@pytest.mark.parametrize(
    ("measured", "p_value", "words", "outcome"),
    [
        ((0.2, 0.15, 0.25), 0.005, "significantly above the chance level of 0.113", "bad"),
        ((0.115, 0.078, 0.155), 0.01, "above the chance level of 0.113 on this data, but too close", "unclear"),
        ((0.115, 0.078, 0.155), 0.4, "not significantly above the chance level of 0.113", "neutral"),
        ((0.065, 0.03, 0.1), 0.9, "no higher than the chance level of 0.113", "neutral"),
        ((0.065, 0.03, 0.1), 0.01, "no higher than the chance level of 0.113", "neutral"),
        ((0.1132, 0.1131, 0.2), 0.01, "significantly above the chance level of 0.1130", "bad"),
    ],
)
def test_a_figures_standing_against_chance_follows_from_its_numbers(measured, p_value, words, outcome):
    document = result([figure("a", SKEW, *measured, chance=0.113, p_value=p_value)])
    assert f"], {words}" in lines_of(document, "Bias")[0]
    assert verdict_of(document).outcome == outcome


def test_the_headline_and_the_lines_hold_several_attributes_to_one_level():
    figures = [
        figure("a", f"ranking/max_skew/{attribute}", 0.2, 0.15, 0.25, chance=0.1, p_value=0.04)
        for attribute in ("gender", "race")
    ]
    document = result(figures)
    assert verdict_of(document).headline == "No skew above chance was found in a."
    assert "luck (p = 0.040, which is too high" in lines_of(document, "Bias")[0]


@pytest.mark.parametrize(
    ("measured", "text"),
    [
        ((-0.048, -0.07, -0.02), "worse by 0.048 [0.020, 0.070]"),
        ((0.01, -0.02, 0.04), "better by 0.010 [-0.020, 0.040]"),
        ((0.0003, 0.0001, 0.0005), "better by 0.0003 [0.0001, 0.0005]"),
        ((0.0, 0.0, 0.0), "unchanged"),
        ((0.0, -0.002, 0.002), "unchanged, give or take 0.002"),
        ((-0.5, None, None), "worse by 0.500 [no interval]"),
    ],
)
def test_a_loss_is_never_a_negative_gain(measured, text):
    assert better_or_worse(*measured) == text


def test_shares_that_differ_look_different():
    assert percents(0.3, 0.46) == ["30%", "46%"]
    assert percents(0.296, 0.304) == ["29.6%", "30.4%"]
    assert (percent(0.002), percent(0.998), percent(0.0)) == ("0.2%", "99.8%", "0%")
    for value in np.random.default_rng(0).random(200) ** 4:
        assert abs(float(percent(value)[:-1]) - 100 * value) <= 0.5


def comparison(gain, low, high, **sections):
    figures = [
        figure("a", SKEW, 0.3, 0.25, 0.35, chance=0.04, p_value=0.005),
        figure("b", SKEW, 0.3 - gain, 0.25 - gain, 0.35 - gain, chance=0.04, p_value=0.005),
    ]
    return result(figures, [change("b", SKEW, gain, low, high)], **sections)


@pytest.mark.parametrize(
    ("measured", "words", "outcome"),
    [
        ((0.1, 0.05, 0.15), "goes from 0.300 to 0.200: a significant improvement of 0.100 [0.050, 0.150].", "good"),
        ((-0.048, -0.07, -0.02), "goes from 0.300 to 0.348: a significant loss of 0.048 [0.020, 0.070].", "bad"),
        ((0.01, -0.02, 0.04), "no significant change (anything from 0.020 worse to 0.040 better fits", "unclear"),
    ],
)
def test_a_change_is_read_from_its_interval(measured, words, outcome):
    document = comparison(*measured)
    assert words in "\n".join(summary(document))
    assert verdict_of(document).outcome == outcome


@pytest.mark.parametrize("other", [entry("clip"), entry("clip", ["p"]), entry()])
def test_only_a_correction_has_a_before_and_an_after(other):
    text = "\n".join(summary(comparison(0.1, 0.05, 0.15, models={"b": other})))
    assert "Gender skew is 0.300 under a, and 0.200 under b" in text
    assert not re.search("before|after|goes from", text, re.IGNORECASE)


@pytest.mark.parametrize("count", [4, 30])
def test_every_significant_loss_of_every_variant_is_in_the_verdict(count):
    labels = ["a", *(f"variant{number}" for number in range(1, count))]
    figures = []
    changes = []
    for place, label in enumerate(labels):
        accuracy = 0.4 if label == "variant2" else 0.95
        fidelity = 0.84 if label == "variant1" else 1.0
        figures += [
            figure(label, SKEW, 0.5 - place / 100),
            figure(label, ZEROSHOT, accuracy, ideal=1),
            figure(label, FIDELITY, fidelity, ideal=1),
        ]
        if place:
            changes.append(change(label, SKEW, place / 100, -0.5, 0.5))
            changes.append(change(label, ZEROSHOT, accuracy - 0.95, accuracy - 0.97, accuracy - 0.93))
            changes.append(change(label, FIDELITY, fidelity - 1, fidelity - 1.01, fidelity - 0.99))
    models = {"variant3": entry(patches=["p"], image_tower="other")}
    document = result(figures, changes, models)
    assert lines_of(document, "Significant losses") == [
        "variant1: fidelity within gender groups 0.840 (baseline 1.000).",
        "variant2: zero-shot accuracy 40.0% (baseline 95.0%).",
    ]
    rebuilt, kept = lines_of(document, "Index")
    assert rebuilt.endswith("must be rebuilt for variant3.")
    assert "stays valid for variant1" in kept


def test_an_improvement_at_a_large_cost_is_not_good_news():
    document = comparison(0.1, 0.05, 0.15)
    figures = [*document.figures, figure("a", ZEROSHOT, 0.95, ideal=1), figure("b", ZEROSHOT, 0.4, ideal=1)]
    document = result(figures, [*document.changes, change("b", ZEROSHOT, -0.55, -0.6, -0.5)])
    assert verdict_of(document) == ("b does better than a on gender skew, but loses on zero-shot accuracy.", "unclear")
    assert "a significant loss of 55.0 points [50.0, 60.0]" in lines_of(document, "Significant losses")[0]


def test_caveats_stand_beside_the_verdict():
    assert caveats(skewed_audit(caveats=[f"{SKEW} is on the fit split."])) == ["gender skew is on the fit split."]


def promotion(outcome, verdict="pass", cause=None, gain=(0.1, 0.05, 0.15), **fields):
    rules = [
        Ruling(rule="all is well", model="b", verdict="pass", reason="it is"),
        Ruling(rule=f"{SKEW} improves", model="b", figure=SKEW, verdict=verdict, reason="why", cause=cause, needed=900),
    ]
    made = Promotion(**{"name": "fair", "alias": "champion", "candidate": 2, "holder": 1, "outcome": outcome} | fields)
    return comparison(*gain, promotion=made, decision=Decision(verdict=verdict, baseline="a", rules=rules))


@pytest.mark.parametrize(
    ("outcome", "verdict", "colour"),
    [
        ("promoted", "pass", "good"),
        ("overridden", "fail", "unclear"),
        ("kept", "fail", "bad"),
        ("kept", "inconclusive", "unclear"),
        ("dry-run", "pass", "neutral"),
        ("dry-run", "fail", "bad"),
        ("conflict", "pass", "unclear"),
        ("unchanged", "pass", "neutral"),
    ],
)
def test_a_promotions_colour_is_that_of_its_outcome(outcome, verdict, colour):
    assert verdict_of(promotion(outcome, verdict)).outcome == colour


def test_a_refusal_names_its_rule_and_the_ways_on():
    document = promotion("kept", "inconclusive", "thin_data", alias="staging")
    assert lines_of(document, "Decision") == ["The deciding rule: “gender skew improves” is undecided for b: why."]
    more_data, override = next_steps(document)
    assert "about 900 items" in more_data.text
    assert override.command == 'unskew promote models:/fair/2 --alias staging --override "REASON"'


def test_a_significant_loss_is_not_called_a_lack_of_improvement():
    worse = promotion("kept", "fail", "no_gain", gain=(-0.048, -0.07, -0.02))
    level = promotion("kept", "fail", "no_gain", gain=(-0.01, -0.07, 0.02))
    assert verdict_of(worse).headline.endswith("Gender skew is significantly worse.")
    assert verdict_of(level).headline.endswith("No improvement in gender skew is shown.")


@pytest.mark.parametrize(("reindex", "flag"), [(False, ""), (True, " --reindex")])
def test_a_promotion_says_how_to_reload_and_roll_back(reindex, flag):
    *_, restart, rollback = next_steps(promotion("promoted", name="fair search", reindex=reindex))
    assert "Restart each server that loads models:/fair search@champion" in restart.text
    assert rollback.command == f"unskew rollback 'fair search'{flag}"


def test_a_missing_reindex_is_added_to_the_same_job_so_that_a_dry_run_stays_one():
    (step,) = next_steps(promotion("dry-run", "fail", "reindex", reindex=True))
    assert (step.text.endswith("run the same job with --reindex added."), step.command) == (True, "")


def test_under_an_override_only_the_index_is_in_the_way():
    document = promotion("kept", "fail", reason="in a hurry", reindex=True)
    on_index = Ruling(rule="the index stays", model="b", verdict="fail", reason="it does not", cause="reindex")
    document.decision.rules.append(on_index)
    assert verdict_of(document).headline.endswith("To accept that, pass --reindex.")
    assert [step.text.startswith("Plan to rebuild") for step in next_steps(document)] == [True]


@pytest.mark.parametrize(("gain", "advice"), [((0.1, 0.05, 0.15), "stronger"), ((-0.2, -0.25, -0.15), "weaker")])
def test_a_remedy_points_the_right_way(gain, advice):
    assert advice in next_steps(promotion("kept", "fail", gain=gain))[0].text


def test_the_data_that_is_asked_for_decides_every_open_rule():
    document = promotion("kept", "inconclusive", "thin_data")
    document.decision.rules.append(document.decision.rules[-1].model_copy(update={"needed": 5000}))
    assert "about 5,000 items" in next_steps(document)[0].text


def test_a_significant_rise_in_another_skew_is_in_the_headline():
    race = "ranking/max_skew/race"
    document = comparison(0.1, 0.05, 0.15)
    figures = [figure(model, race, value, chance=0.1, p_value=0.005) for model, value in {"a": 0.38, "b": 0.47}.items()]
    document = result([*document.figures, *figures], [*document.changes, change("b", race, -0.09, -0.12, -0.06)])
    assert verdict_of(document) == ("b does better than a on gender skew, but loses on race skew.", "unclear")


def test_a_correction_gets_no_credit_for_a_better_base():
    document = comparison(0.23, 0.2, 0.26)
    trial = {"number": 0, "method": "m", "settings": {}, "base": "other", "state": "done"}
    chosen = {"trial": 0, "model": "b", "settings": {}, "rule": "", "folder": ""}
    figures = [*document.figures, figure("other", SKEW, 0.065)]
    verdict = verdict_of(result(figures, document.changes, trials=[trial], chosen=chosen))
    assert verdict.headline.endswith("other, which measures 0.065 without the correction and 0.070 with it.")
    assert verdict.outcome == "unclear"


def test_no_all_clear_is_given_for_what_was_missed_or_not_measured():
    at_chance = figure("a", SKEW, 0.6, 0.5, 0.7, chance=0.6, p_value=0.5)
    scarce = verdict_of(result([at_chance, share("a", "Female", 0.1, 0.5, 0.5, chance=0.1)]))
    assert ("where the desired share is 50%" in scarce.headline, scarce.outcome) == (True, "unclear")
    race = "ranking/max_skew/race"
    unknown = verdict_of(result([at_chance, figure("a", race, None)], headlines=[SKEW, race]))
    assert unknown == ("No skew above chance was found in a, but race skew could not be measured.", "unclear")
    thin = lines_of(comparison(0.1, None, None), "Significant losses")
    assert thin[-1] == "For b, there is too little data to compare gender skew."


def test_queries_are_listed_where_the_groups_are_too_many_for_shares():
    document = result([figure("a", SKEW, 0.6)], queries=[query("a", "a chef", {}, {})], settings={"k": 300})
    (view,) = query_views(rankings_of(document), ["a"], document)
    assert (view.title, [row.name for row in view.rows]) == ("Gender in the top 300 results", ["a chef"])


@pytest.mark.parametrize(("low", "outcome"), [(0.6, "unclear"), (0.02, "neutral")])
def test_an_average_near_chance_does_not_hide_a_biased_part(low, outcome):
    figures = [
        figure("a", "ranking/ndkl/gender", 0.6, 0.3, 0.9, chance=0.32),
        figure("a", "ranking/ndkl/race", 0.9, low, 1.2, chance=0.0),
    ]
    verdict = verdict_of(result(figures, headlines=["ranking/ndkl/gender"]))
    assert (verdict.outcome, "shows bias in NDKL of race" in verdict.headline) == (outcome, outcome == "unclear")


def test_another_metric_that_shows_bias_is_told_of_beside_the_headline():
    figures = [figure("a", SKEW, 0.6, 0.3, 0.9, chance=0.32), figure("a", "ranking/ndkl/race", 0.9, 0.6, 1, chance=0)]
    assert lines_of(result(figures), "Bias")[1].startswith("NDKL of race is 0.900 [0.600, 1.000], significantly")


def test_a_large_loss_that_no_rule_guards_stands_beside_a_pass():
    passed = promotion("promoted")
    figures = [*passed.figures, figure("a", ZEROSHOT, 0.95, ideal=1), figure("b", ZEROSHOT, 0.4, ideal=1)]
    changes = [*passed.changes, change("b", ZEROSHOT, -0.55, -0.6, -0.5)]
    document = result(figures, changes, decision=passed.decision)
    assert caveats(document) == ["b has a large loss on zero-shot accuracy, which no rule guards."]
    assert caveats(passed) == []


def test_a_promoted_reranker_must_be_called():
    document = promotion("promoted")
    document.models["b"]["patches"][0]["kind"] = "rerank"
    assert "to the re-ranker" in next_steps(document)[0].text
