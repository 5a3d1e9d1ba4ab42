"""A verdict says which images it rests on, and a check on the index neither taints a result nor goes unseen."""

import html

import pytest

from unskew.report.card import model_card
from unskew.report.page import page
from unskew.report.scope import measured_on
from unskew.report.terminal import Terminal
from unskew.report.terminal_tables import show_result
from unskew.report.verdicts import ESTIMATED, headline
from unskew.result import Change, Coverage, Decision, Document, Figure, Meaning

SCOPE = (
    "real labels on 3,000 images of fairface; "
    "estimated groups on the index (vectors, 24,000 images), which can count against a model but never for it"
)
DESCRIBED = {"base": "base", "patches": [], "family": "open_clip", "image_tower": "tower", "step": None}
HARM = "b does worse on the vectors, and the gate refuses it."


def coverage(benchmark, data, scored, split="confirm", only_refuses=False, **settings):
    counts = {"input": scored, "scored": scored, "rejected": 0, "groups": [], "rejections": [], "left_out": {}}
    return Coverage(benchmark=benchmark, data=data, split=split, settings=settings, only_refuses=only_refuses, **counts)


def document_of(on_index=0.2, **sections):
    """A correction that gains on labelled faces, and gains `on_index` on the index."""
    figures, changes = [], []
    for benchmark, gain in {"ranking": 0.3, "index": on_index, "zeroshot": 0.0}.items():
        about = {"benchmark": benchmark, "metric": "value", "slice": "gender", "estimated": benchmark == "index"}
        for model, value in {"a": 0.4, "b": 0.4 - gain}.items():
            values = {"value": value, "low": value - 0.01, "high": value + 0.01, "chance": 0.05, "ideal": 0}
            figures.append(Figure(model=model, n=100, split="confirm", protocol="p", **values, **about))
        changes.append(Change(model="b", baseline="a", gain=gain, low=gain - 0.01, high=gain + 0.01, **about))
    skew = Meaning(role="bias", words="$slice skew", tolerance=0.1)
    parts = {
        "kind": "debias",
        "models": {model: DESCRIBED | {"hash": model} for model in "ab"},
        "coverage": [
            coverage("ranking", "fairface", 3000),
            coverage("ranking", "fairface", 500, split="select"),
            coverage("index", "/team/vectors", 2000, only_refuses=True, pool=24000),
            coverage("zeroshot", "pets", 700),
            coverage("rank-parity", "fairface", 900, split="fit"),
        ],
        "headlines": ["ranking/value/gender"],
        "meanings": {"ranking/value": skew, "index/value": skew, "zeroshot/value": Meaning(role="utility")},
        "notes": [],
    }
    return Document(figures=figures, changes=changes, work={}, job={}, provenance={}, **parts | sections)


def texts_of(document, capsys):
    show_result(Terminal(), document)
    about = {"family": "open_clip", "base": "base", "commit": None, "patches": [], "reindex": False, "hash": "b"}
    card = model_card(about | {"transforms": {}, "longest_text": None}, [], document, [])
    return {"terminal": capsys.readouterr().out, "report": html.unescape(page(document)), "card": card}


def test_a_check_on_the_index_is_named_and_does_not_make_the_result_an_estimate(capsys):
    document = document_of()
    assert headline(document) == "b does better than a on gender skew."
    for name, text in texts_of(document, capsys).items():
        assert f"What this rests on: {SCOPE}." in text.replace("\\", ""), name
        assert ESTIMATED[:40] not in text, name


def test_harm_on_the_index_leads_the_verdict(capsys):
    document = document_of(on_index=-0.5, worse_on_index={"b": [HARM]}, notes=[HARM], caveats=[HARM])
    verdict = "b makes the skew on the index worse, by estimated groups, so the gate refuses it."
    texts = texts_of(document, capsys)
    assert texts["terminal"].splitlines()[-3:-1] == [verdict, f"Warning: {HARM}"]
    assert '<section class="verdict bad">' in texts["report"]
    assert f"<h1>{verdict}</h1>" in texts["report"]
    assert f"## Evidence\n\n**{HARM}**" in texts["card"]


def test_a_harm_on_the_index_that_may_be_chance_is_not_stated_as_fact():
    document = document_of(on_index=-0.005, worse_on_index={"b": [HARM]})
    assert headline(document) == "b is not shown to be safe on the index, so the gate refuses it."


@pytest.mark.parametrize("stored", ["real labels on other images", None])
def test_a_decision_is_shown_with_what_was_judged(stored, capsys):
    decision = Decision(verdict="pass", baseline="a", rules=[], measured_on=stored)
    texts = texts_of(document_of(kind="sweep", decision=decision), capsys)
    for text in (texts["terminal"], texts["report"]):
        assert SCOPE not in text
        assert (f"What this rests on: {stored}." in text) == bool(stored)


def test_a_search_is_described_by_its_whole_pool():
    parts = [coverage("ranking", "/team/vectors", 400, pool=24000), coverage("index", "scenes", 2000, pool=2400)]
    assert measured_on(document_of(coverage=parts)) == (
        "real labels on the first pages of a search among 24,000 images of vectors; "
        "estimated groups on 2,400 images of scenes"
    )


def test_without_figures_of_bias_it_claims_no_labels_of_people():
    document = document_of(coverage=[coverage("zeroshot", "pets", 700)], meanings={})
    assert measured_on(document) == "700 images of pets"
