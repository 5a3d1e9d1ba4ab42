"""A sweep's chart: its trials on select, what was measured on confirm, and the hypervolume."""

from collections.abc import Mapping, Sequence
from typing import Any

from unskew.report.charts import GREY, bar, canvas, look, short, svg
from unskew.result import Document, Figure

FRONT_FILE = "front.svg"
_UNTOUCHED = {"color": "black", "marker": "*"}


def front_chart(document: Document) -> str:
    trials, front = document.trials or [], document.front or []
    goals = list(front[0].objectives)
    looks = {method: look(place) for place, method in enumerate(dict.fromkeys(trial.method for trial in trials))}
    with canvas(10.5, 6.8) as drawn:
        axes = drawn.subplot_mosaic([["select", "confirm"], ["volume", "key"]], height_ratios=[3, 1.25])
        _select(axes["select"], document, goals, looks)
        _confirm(axes["confirm"], document, goals, looks)
        axes["volume"].step(range(len(trials) + 1), document.hypervolume or [0] * (len(trials) + 1), where="post")
        axes["volume"].set(xlabel="trials", ylabel="hypervolume within the rules")
        axes["volume"].locator_params(axis="x", integer=True)
        key = axes["key"]
        marks = [key.plot([], [], linestyle="", **own)[0] for own in (_UNTOUCHED, *looks.values())]
        key.legend(marks, ["untouched", *(short(method, 30) for method in looks)], loc="center", ncols=2)
        key.axis("off")
        return svg(drawn)


def _select(axes: Any, document: Document, goals: Sequence[str], looks: Mapping[str, Mapping[str, Any]]) -> None:
    """With one objective, the trials lie in their order."""
    for trial in (trial for trial in document.trials or [] if trial.state == "done"):
        values = {figure.name: figure.value for figure in trial.figures}
        across = values[goals[1]] if goals[1:] else trial.number
        axes.plot(across, values[goals[0]], fillstyle="full" if trial.feasible else "none", **looks[trial.method])
    line = []
    for point in document.front or []:
        up, across = point.objectives[goals[0]], point.objectives[goals[1]] if goals[1:] else -1
        if point.trial is None:
            axes.plot(across, up, markersize=11, **_UNTOUCHED)
        if not point.dominated and up is not None and across is not None:
            line.append((across, up))
    if len(goals) == 2 and line:
        axes.plot(*zip(*sorted(line), strict=True), color=GREY, linewidth=1, zorder=1)
    across_name = goals[1] if goals[1:] else "trial"
    axes.set(title="Trials and their front, on select. Hollow: breaks a rule", xlabel=across_name, ylabel=goals[0])


def _confirm(axes: Any, document: Document, goals: Sequence[str], looks: Mapping[str, Mapping[str, Any]]) -> None:
    shown = [figure for goal in goals[:2] if (figure := _standing_for(goal, goals, document))]
    if not shown:
        axes.axis("off")
        return
    short_of_rules = {finalist.model for finalist in document.finalists or [] if not finalist.feasible}
    for place, model in enumerate(document.models):
        own: dict[str, Figure] = {figure.name: figure for figure in document.figures if figure.model == model}
        up, across = own[shown[0].name], own[shown[1].name] if shown[1:] else None
        if up.value is not None and (across is None or across.value is not None):
            style = {**looks.get(model, _UNTOUCHED), "fillstyle": "none" if model in short_of_rules else "full"}
            axes.errorbar(
                across.value if across else place, up.value, bar(up), across and bar(across), elinewidth=0.6, **style
            )
    if shown[0].chance is not None and shown[0].ideal == 0:
        axes.axhline(shown[0].chance, color=GREY, linestyle="--", linewidth=1)
    across_name = shown[1].name if shown[1:] else "model"
    axes.set(title="On confirm, with 95% intervals. Dashed: chance", xlabel=across_name, ylabel=shown[0].name)


def _standing_for(goal: str, goals: Sequence[str], document: Document) -> Figure | None:
    """The objective itself, unless an earlier benchmark asks the same of the same data, perhaps with other prompts."""
    data = {own.benchmark: own.data for own in document.coverage if own.split == "confirm"}
    if not (own := next((figure for figure in document.figures if figure.name == goal), None)):
        return None
    return next(
        figure
        for figure in document.figures
        if (figure.metric, figure.slice, figure.group, figure.split) == (own.metric, own.slice, own.group, own.split)
        and data.get(figure.benchmark) == data.get(own.benchmark)
        and (figure is own or figure.name not in goals)
    )
