"""A figure whose groups were estimated says so wherever a person meets it, and no other figure does."""

import csv
import io
import re

import pytest

from unskew import Result
from unskew.registry.tracking import Run
from unskew.report import run_comparison
from unskew.report.card import model_card
from unskew.report.page import comparison_page, page
from unskew.report.terminal import Terminal
from unskew.report.terminal_tables import show_result
from unskew.report.verdicts import ESTIMATED, headline
from unskew.result import Change, Coverage, Decision, Document, Figure, Meaning, Ruling, WorstPrompt
from unskew.result_file import write_result

SKEW = "ranking/max_skew/gender"
ACCURACY = "zeroshot/accuracy"
COUNTS = {"input": 9, "scored": 9, "rejected": 0, "groups": [], "rejections": [], "left_out": {}}
DESCRIBED = {"base": "base", "patches": [], "family": "open_clip", "image_tower": "tower", "step": None}


def document_of(*, estimated):
    """Two models. Every value that rests on the groups starts with 0.7, and no other does."""
    groups = {"benchmark": "ranking", "slice": "gender", "estimated": estimated}
    measured = [
        groups | {"metric": "max_skew", "value": 0.7},
        groups | {"metric": "skew", "group": "f", "value": 0.7},
        {"benchmark": "zeroshot", "metric": "accuracy", "slice": None, "value": 0.5},
    ]
    common = {"low": 0.1, "high": 0.9, "chance": 0.1, "ideal": 0, "n": 9, "split": "confirm", "protocol": "p"}
    favoured = {"favoured": "m", "share": 1, "desired": 0.5, "neglected": "f"}
    return Document(
        kind="audit",
        figures=[Figure(model=model, **about, **common) for model in "ab" for about in measured],
        changes=[Change(model="b", baseline="a", gain=about["value"], **about, **common) for about in measured],
        work={},
        models={model: DESCRIBED | {"hash": model} for model in "ab"},
        coverage=[Coverage(benchmark="ranking", data="", split="confirm", settings={}, **COUNTS)],
        notes=[],
        job={},
        provenance={},
        headlines=[SKEW, ACCURACY],
        meanings={
            "ranking/max_skew": Meaning(role="bias"),
            "ranking/skew": Meaning(role="bias", chart="groups"),
            ACCURACY: Meaning(role="utility"),
        },
        worst_prompts=[WorstPrompt(model="a", prompt="boss", max_skew=0.6, **groups, **favoured)],
        decision=Decision(
            verdict="pass", baseline="a", rules=[Ruling(rule="r", model="b", figure=SKEW, verdict="pass", reason="why")]
        ),
    )


def texts_of(document, capsys):
    show_result(Terminal(), document)
    about = {"family": "open_clip", "base": "base", "commit": None, "patches": [], "reindex": False, "hash": "b"}
    runs = {"run": document}
    return {
        "terminal": capsys.readouterr().out,
        "report": page(document),
        "card": model_card(about | {"transforms": {}, "longest_text": None}, [], document, []),
        "markdown": run_comparison.as_markdown(runs),
        "comparison": comparison_page(runs),
    }


def test_every_estimated_value_is_marked(capsys):
    document = document_of(estimated=True)
    texts = texts_of(document, capsys)
    for name, text in texts.items():
        marks = set(re.findall(r"(0\.[57])00 \\?\[\S+\s\S+\]( \(estimated\))?", text))
        assert marks == {("0.7", " (estimated)"), ("0.5", "")}, name
        assert ESTIMATED.split(". ")[1] in text, name
    assert headline(document) == "Every rule passes. Groups of gender were estimated by a model, not labelled."
    assert "why (estimated)" in texts["terminal"]
    for part in (f"{SKEW} (estimated)</text>", "<h3>ranking: gender (estimated)", "<td>gender (estimated)"):
        assert part in texts["report"]


def test_labelled_figures_are_not_marked(capsys):
    document = document_of(estimated=False)
    assert not [name for name, text in texts_of(document, capsys).items() if "estimated" in text]
    assert "estimated" not in str(document.as_json())


def test_runs_keep_estimated_figures_apart_from_labelled_ones(tmp_path):
    runs = {"guessed": document_of(estimated=True), "labelled": document_of(estimated=False)}
    assert [len(block.rows) for block in run_comparison.blocks(runs)] == [2, 2, 4]
    rows = list(csv.DictReader(io.StringIO(run_comparison.as_csv(runs))))
    assert [row["estimated"] for row in rows] == ["True", "True", "False"] * 2 + ["False"] * 6
    write_result(tmp_path, runs["guessed"])
    assert Result(tmp_path).changes["estimated"].to_pylist() == [True, True, False]


@pytest.mark.parametrize("estimated", [True, False])
def test_the_mlflow_run_is_tagged(home, estimated):
    document = document_of(estimated=estimated)
    run = Run(home, "run", "audit", {})
    run.log_result(document)
    assert ("unskew.estimated" in run.client.get_run(run.id).data.tags) == estimated
