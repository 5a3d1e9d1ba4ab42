"""The charts of bias against utility, a sweep's choice, and a fleet's training steps."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest
import resvg_py
from mlflow import MlflowClient

import unskew
from crowd import benchmarks, method, write_crowd
from unskew.registry.tracking import Run
from unskew.report.cells import estimate, number
from unskew.report.chart_parts import figure_axis
from unskew.report.charts import COLOURS
from unskew.report.choice import choice_sentences, figure_of
from unskew.report.model_charts import checkpoints_chart, models_chart
from unskew.report.page import page
from unskew.report.scales import Scale
from unskew.report.sweep_charts import trials_chart
from unskew.report.trade_off_charts import front_chart

SKEW = "ranking/max_skew/gender"
STRENGTHS = [0.86, 1e-05, 0.118]
STEPS = [20, 100, 1500]
HOSTILE = "</svg></title><script>alert(1)</script> \x07&" + "W" * 200
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def root(tmp_path_factory, empty_mlflow):
    shutil.copy(empty_mlflow, folder := tmp_path_factory.mktemp("trade-off"))
    return folder


@pytest.fixture(scope="module")
def swept(root):
    """LEACE removes the most skew, and breaks the rule that the index stays valid."""
    job = {
        "kind": "sweep",
        "model": {"ref": write_crowd(root), "label": "plain"},
        "methods": [
            method(root, "rank-parity", strength={"choices": STRENGTHS}),
            method(root, "leace", strength={"choices": [0.25, 0.5, 1]}),
        ],
        "benchmarks": benchmarks(root)[:2],
        "choose": ["same_index"],
        "trials": 6,
        "finalists": True,
    }
    return unskew.run(job, out=root / "sweep", home=root)


@pytest.fixture(scope="module")
def fleet(root):
    """An original model, and three checkpoints that lean less and less."""
    sizes = {"fit": 0, "select": 0, "confirm": 300}
    models = [{"ref": write_crowd(root / "original", sizes), "label": "original"}]
    for step, leaning in zip(STEPS, (0.6, 0.3, 0), strict=True):
        write_crowd(root / str(step), sizes, leaning=leaning)
        checkpoint = shutil.move(root / str(step) / "model", root / f"checkpoint-{step}")
        models.append({"ref": f"embeddings:{checkpoint}", "label": f"step {step}"})
    job = {"kind": "audit", "models": models, "benchmarks": benchmarks(root / "original")[:2]}
    return unskew.run(job, out=root / "fleet", home=root)


@pytest.fixture
def show(browser):
    """Opens a result's report on a phone's screen."""
    tab = browser.new_page(viewport={"width": 390, "height": 800})

    def open_report(document):
        tab.set_content(page(document))
        return tab

    yield open_report
    tab.close()


def chosen_trial(document):
    return document.trials[document.chosen.trial]


def with_trials(document, *changes, chosen):
    """Copies a sweep, with a trial for each mapping of changes. `skew` sets the trial's first objective."""
    trials = []
    for place, change in enumerate(changes):
        trial = chosen_trial(document)
        figures = [
            figure.model_copy(update={"value": change["skew"]}) if figure.name == SKEW else figure
            for figure in trial.figures
        ]
        others = {key: value for key, value in change.items() if key != "skew"}
        trials.append(trial.model_copy(update={"number": place, "figures": figures, **others}))
    choice = None if chosen is None else document.chosen.model_copy(update={"trial": chosen})
    volumes = document.hypervolume[: len(trials) + 1]
    return document.model_copy(update={"trials": trials, "chosen": choice, "hypervolume": volumes})


def with_steps(document, steps):
    models = {
        label: model | {"step": step} for (label, model), step in zip(document.models.items(), steps, strict=True)
    }
    return document.model_copy(update={"models": models})


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_the_choice_is_explained_and_ringed_on_both_charts(swept, show):
    document = swept.parsed
    trial = chosen_trial(document)
    tab = show(document)
    said = tab.locator("#choice").inner_text()
    assert said.startswith(f"Trial {trial.number} was chosen: rank-parity, with strength=0.86.")
    assert "3 of 6 trials met the sweep's rules" in said
    assert f"{number(figure_of(trial, SKEW).value)}, against {number(document.front[0].objectives[SKEW])}" in said

    on_select, on_confirm = tab.locator("#charts svg").all()
    confirmed = document.figures_of(document.chosen.model)[SKEW]
    for chart, figure in ((on_select, figure_of(trial, SKEW)), (on_confirm, confirmed)):
        point = chart.locator(".point", has_text="(chosen)")
        assert f"with strength=0.86\ngender skew: {estimate(figure)}" in point.text_content()
        assert centre(chart.locator(".chosen circle")) == pytest.approx(centre(point), abs=1)
        assert estimate(figure) in chart.get_attribute("aria-label")


def test_every_trial_has_a_tooltip_and_is_hollow_if_it_breaks_a_rule(swept, show):
    chart = show(swept.parsed).locator("#charts svg").first
    tooltips = "\n".join(chart.locator(".point title").all_text_contents())
    for trial in swept.parsed.trials:
        figure = re.escape(estimate(figure_of(trial, SKEW)))
        assert re.search(rf"Trial {trial.number}.*: {trial.method}, with strength=.*\ngender skew: {figure}", tooltips)
    assert "plain (original model)" in tooltips
    assert chart.locator(".point path[fill=none]").count() == tooltips.count("breaks the rule that") == 3


def test_a_point_lies_where_its_axis_says(swept, show):
    chart = show(swept.parsed).locator("#charts svg").first
    ticks = chart.locator("text[x='48']").all()
    low, high = (float(tick.text_content()) for tick in (ticks[0], ticks[-1]))
    bottom, top = (centre(tick)[1] for tick in (ticks[0], ticks[-1]))
    height = (centre(chart.locator(".chosen circle"))[1] - bottom) / (top - bottom)
    expected = figure_of(chosen_trial(swept.parsed), SKEW).value
    assert top < bottom
    assert low + height * (high - low) == pytest.approx(expected, abs=0.01 * (high - low))


def test_settings_sort_as_numbers_under_headers_in_words(swept, show):
    table = show(swept.parsed).locator("#trials")
    headers = table.locator("th").all_text_contents()
    assert headers == ["Trial", "Method", "Gender skew", "Zero-shot accuracy", "Strength", "Outcome"]
    table.get_by_role("button", name="strength").click()
    assert table.locator("td:nth-child(5)").all_text_contents() == ["1e-05", "0.118", "0.25", "0.5", "0.86", "1"]


@pytest.mark.parametrize(
    ("trials", "chosen", "expected"),
    [
        ([{"skew": 0.2}, {"skew": 0.1}], 1, "Trial 1 won because none of those has a better gender skew: 0.100"),
        (
            [{"skew": 0.1, "reindex": True}, {"skew": 0.11}],
            1,
            "Trial 0 measured 0.100, which is not significantly better, so trial 1 won because it keeps the image",
        ),
        ([{"skew": 0.1, "cost": 2}, {"skew": 0.11}], 1, "trial 1 won because it loses less utility"),
        (
            [{"skew": 0.1, "feasible": False, "breaks": ["zeroshot/accuracy worsens by at most 0.01"]}, {"skew": 0.2}],
            1,
            "Trial 0 measured 0.100, but breaks the rule that zero-shot accuracy worsens by at most 0.01.",
        ),
        (
            [{"skew": 0.1, "feasible": False, "breaks": ["it holds"]}],
            None,
            "none was chosen. The rule broken most often, by 1 of 1 trial, is that it holds.",
        ),
    ],
)
def test_the_reason_follows_the_trials(swept, trials, chosen, expected):
    assert expected in " ".join(choice_sentences(with_trials(swept.parsed, *trials, chosen=chosen)))


def test_a_trial_is_compared_with_the_model_that_it_corrected(swept):
    document = with_trials(swept.parsed, {"skew": 0.1, "base": "other"}, chosen=0)
    first = document.front[0]
    other = first.model_copy(update={"model": "other", "objectives": first.objectives | {SKEW: 0.9}})
    said = " ".join(choice_sentences(document.model_copy(update={"front": [first, other]})))
    assert "0.100, against 0.900 for the original model" in said


def test_a_failed_trial_is_listed_and_not_drawn(swept, show):
    failed = {"skew": 0, "state": "failed", "error": "it ran out of memory", "figures": [], "feasible": False}
    document = with_trials(swept.parsed, failed, {"skew": 0.1}, chosen=1)
    assert [point.tooltip.split()[0] for point in trials_chart(document).points] == ["plain", "Trial"]
    assert "it ran out of memory" in show(document).locator("#trials").text_content()


@pytest.mark.parametrize(
    ("ideal", "values", "hint"),
    [
        (0, [0, 0.3], "↓ lower is better; the ideal is 0"),
        (1, [0.8, 1], "↑ higher is better; the ideal is 1"),
        (0, [-0.3, -0.1], "↑ higher is better; the ideal is 0"),
        (0.5, [0.4, 0.6], "closer to 0.5 is better"),
        (1, [1, 1], "closer to 1 is better"),
    ],
)
def test_an_axis_says_which_way_the_ideal_lies(fleet, ideal, values, hint):
    figure = fleet.parsed.figures_of("original")[SKEW].model_copy(update={"ideal": ideal})
    assert figure_axis(figure, values, fleet.parsed, is_vertical=True)[:2] == ("gender skew", hint)


@pytest.mark.parametrize("values", [[0, 0], [1, 1], [-0.3, 0.2], [0.9581, 0.9583], [100_000, 100_500], [20, 3e12]])
def test_ticks_are_distinct_and_short(values):
    labels = list(Scale.around(values, 0, 100).ticks().values())
    assert len(set(labels)) == len(labels) > 1
    assert max(map(len, labels)) <= 7


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_charts_can_be_read_on_a_phone(swept, show, theme):
    def luminance(colour):
        channels = [int(channel) / 255 for channel in re.findall(r"\d+", colour)]
        red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    tab = show(swept.parsed)
    tab.emulate_media(color_scheme=theme)
    paper = luminance(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
    drawn = tab.locator(".chart :is(text, .point path:not([fill=none]))")
    fills = drawn.evaluate_all("parts => parts.map(part => getComputedStyle(part).fill)")
    for colour in {*fills, *(str(tuple(bytes.fromhex(colour[1:]))) for colour in COLOURS)}:
        assert max(luminance(colour) / paper, paper / luminance(colour)) >= 3, colour

    for chart in tab.locator(".chart > svg").all():
        box = chart.bounding_box()
        assert box["x"] + box["width"] <= 390
        assert chart.evaluate("svg => parseFloat(getComputedStyle(svg).fontSize) * svg.getScreenCTM().a") >= 11


def test_a_sweeps_image_stands_alone(swept):
    text = (swept.folder / "front.svg").read_text(encoding="utf-8")
    texts = {node.text for node in ElementTree.fromstring(text).iter(f"{SVG}text")}
    assert {"plain (original model)", "leace", "chosen", "gender skew", "hypervolume"} <= texts
    assert bytes(resvg_py.svg_to_bytes(svg_string=text, skip_system_fonts=True)).startswith(b"\x89PNG")


def test_a_users_name_stays_text(swept, show):
    document = with_trials(swept.parsed, {"skew": 0.1, "method": HOSTILE, "settings": {"a": HOSTILE}}, chosen=0)
    tooltips = [node.text for node in ElementTree.fromstring(front_chart(document)).iter(f"{SVG}title")]
    assert any("<script>alert(1)</script>" in tooltip for tooltip in tooltips)
    tab = show(document)
    assert tab.locator("script", has_text="alert(1)").count() == 0
    for part in tab.locator("#choice, .chart-key").all():
        assert part.evaluate("part => part.scrollWidth") <= 390


def test_checkpoints_are_drawn_at_their_steps(fleet, show):
    document = fleet.parsed
    figures = [document.figures_of(f"step {step}")[SKEW] for step in STEPS]
    chart = checkpoints_chart(document)
    expected = [(step, figure.value) for step, figure in zip(STEPS, figures, strict=True)]
    assert [(point.x, point.y) for point in chart.points] == expected
    assert chart.lines == [expected]
    assert [point.y_interval for point in chart.points] == [(figure.low, figure.high) for figure in figures]
    levels = {level.name: level.y for level in chart.levels}
    assert levels == {"chance": figures[0].chance, "baseline": document.figures_of("original")[SKEW].value}

    drawn = show(document).get_by_role("img", name=f"{estimate(figures[-1])} at step 1,500")
    assert drawn.locator(".point").count() == 3


def test_only_the_checkpoints_of_one_run_are_joined(fleet):
    assert checkpoints_chart(with_steps(fleet.parsed, [None, 5, 5, 9])).lines == []
    assert checkpoints_chart(with_steps(fleet.parsed, [None, None, 5, 5])) is None


def test_models_whose_chance_differs_each_show_their_own(fleet):
    document = fleet.parsed
    figures = [
        figure.model_copy(update={"chance": 0.3}) if figure.model == "original" else figure
        for figure in document.figures
    ]
    chart = models_chart(document.model_copy(update={"figures": figures}))
    assert chart.levels == []
    assert [point.chance for point in chart.points] == [0.3, *3 * [document.figures_of("step 20")[SKEW].chance]]


def test_a_fleets_mlflow_steps_are_its_training_steps(fleet):
    mlflow = fleet.parsed.provenance["mlflow"]
    history = MlflowClient(mlflow["tracking_uri"]).get_metric_history(mlflow["run_id"], SKEW)
    values = [fleet.parsed.figures_of(model)[SKEW].value for model in fleet.parsed.models]
    assert {metric.step: metric.value for metric in history} == dict(zip([0, *STEPS], values, strict=True))


@pytest.mark.parametrize(
    ("kind", "steps"),
    [
        ("audit", [5, 9, 5, 9]),
        ("audit", [None, 0, 5, 9]),
        ("audit", [1, 5, None, 9]),
        ("audit", [1, 5, 9, 10**20]),
        ("promote", [9, 5, 3, 1]),
    ],
)
def test_other_models_are_logged_at_their_positions(fleet, home, kind, steps):
    run = Run(home, "run", kind, {})
    run.log_result(with_steps(fleet.parsed, steps).model_copy(update={"kind": kind}))
    assert sorted(metric.step for metric in run.client.get_metric_history(run.id, SKEW)) == [0, 1, 2, 3]
    assert json.loads(run.client.get_run(run.id).data.tags["unskew.steps"]) == [0, 1, 2, 3]
