"""Bias against utility: a sweep's trials on select, the models on confirm, and the hypervolume."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from unskew.metrics.pareto import dominated
from unskew.report.charts import GLYPHS, GREY, bar, canvas, look, short, svg
from unskew.result import Document, Figure
from unskew.storage.files import atomic, digest, digest_of

FRONT_FILE = "front.svg"
_UNTOUCHED = {"color": "black", "marker": "*"}
Looks = Mapping[str, Mapping[str, Any]]


class TradeOff(NamedTuple):
    charts: list[str]
    key: list[tuple[str, str, str]]
    """Each series' name, colour and glyph."""


def trade_off(document: Document, kept: Path | None) -> TradeOff:
    """The report's charts. One model alone has none."""
    looks = _looks(document)
    panels = [_select, _confirm, _volume] if document.trials else [_confirm] if looks else []
    charts = [_kept(panel, document, looks, kept) for panel in panels if panel is not _confirm or _shown(document)]
    series = {"untouched" if document.trials else next(iter(document.models)): _UNTOUCHED, **looks}
    return TradeOff(charts, [(name, own["color"], GLYPHS[own["marker"]]) for name, own in series.items()])


def front_chart(document: Document) -> str:
    """A sweep's charts and their key, in one image."""
    looks = _looks(document)
    with canvas(10.5, 6.8) as drawn:
        axes = drawn.subplot_mosaic([["select", "confirm"], ["volume", "key"]], height_ratios=[3, 1.25])
        for name, panel in (("select", _select), ("confirm", _confirm), ("volume", _volume)):
            panel(axes[name], document, looks)
        marks = [axes["key"].plot([], [], linestyle="", **own)[0] for own in (_UNTOUCHED, *looks.values())]
        axes["key"].legend(marks, ["untouched", *(short(method, 30) for method in looks)], loc="center", ncols=2)
        axes["key"].axis("off")
        return svg(drawn)


def _kept(panel: Callable[[Any, Document, Looks], None], document: Document, looks: Looks, kept: Path | None) -> str:
    drawn_from = document.model_dump(mode="json", include={"figures", "trials", "front", "finalists", "headlines"})
    style = digest(b"".join(Path(__file__).with_name(name).read_bytes() for name in ("front.py", "charts.py")))
    file = kept and kept / f"{digest_of(panel.__name__, drawn_from, style)}.svg"
    if file:
        with suppress(OSError):
            return file.read_text(encoding="utf-8")
    with canvas(5.4, 2.2 if panel is _volume else 3.8) as drawn:
        panel(drawn.subplots(), document, looks)
        chart = svg(drawn)
    if file:
        with atomic(file) as draft:
            draft.write_text(chart, encoding="utf-8")
    return chart


def _looks(document: Document) -> Looks:
    names = dict.fromkeys(trial.method for trial in document.trials) if document.trials else list(document.models)[1:]
    return {name: look(place) for place, name in enumerate(names)}


def _volume(axes: Any, document: Document, looks: Looks) -> None:
    volumes = document.hypervolume or []
    axes.step(range(len(volumes)), volumes, where="post")
    axes.set(xlabel="trials", ylabel="hypervolume")
    axes.locator_params(axis="x", integer=True)


def _select(axes: Any, document: Document, looks: Looks) -> None:
    """With one objective, the trials lie in their order."""
    front, line = document.front or [], []
    goals = list(front[0].objectives)
    for trial in (trial for trial in document.trials or [] if trial.state == "done"):
        values = {figure.name: figure.value for figure in trial.figures}
        across = values[goals[1]] if goals[1:] else trial.number
        axes.plot(across, values[goals[0]], fillstyle="full" if trial.feasible else "none", **looks[trial.method])
    for point in front:
        up, across = point.objectives[goals[0]], point.objectives[goals[1]] if goals[1:] else -1
        if up is not None and across is not None:
            line += [] if point.dominated else [(across, up)]
            if point.trial is None:
                axes.plot(across, up, markersize=11, **_UNTOUCHED)
    if len(goals) == 2:
        _line(axes, line)
    axes.set(
        title="Trials on select. Hollow: breaks a rule", xlabel=short([*goals, "trial"][1]), ylabel=short(goals[0])
    )


def _confirm(axes: Any, document: Document, looks: Looks) -> None:
    if not (shown := _shown(document)):
        axes.axis("off")
        return
    short_of_rules, points = {own.model for own in document.finalists or [] if not own.feasible}, []
    for place, model in enumerate(document.models):
        own = {figure.name: figure for figure in document.figures if figure.model == model}
        up, across = own[shown[0].name], own[shown[1].name] if shown[1:] else None
        if model not in document.collapsed and up.value is not None and (across is None or across.value is not None):
            style = {**looks.get(model, _UNTOUCHED), "fillstyle": "none" if model in short_of_rules else "full"}
            size = 11 if style["marker"] == "*" else 6
            at = across.value if across else place
            axes.errorbar(at, up.value, bar(up), across and bar(across), elinewidth=0.6, markersize=size, **style)
            points += [(across, up)] if across else []
    beaten = dominated([(across.distance, up.distance) for across, up in points])
    _line(axes, [(across.value, up.value) for (across, up), out in zip(points, beaten, strict=True) if not out])
    if shown[0].chance is not None and document.meaning(shown[0].name).role == "bias":
        axes.axhline(shown[0].chance, color=GREY, linestyle="--", linewidth=1)
    title = f"On {shown[0].split}, with 95% intervals. Dashed: chance"
    axes.set(title=title, xlabel=short(shown[1].name if shown[1:] else "model"), ylabel=short(shown[0].name))


def _line(axes: Any, front: Sequence[tuple[Any, Any]]) -> None:
    if front[1:]:
        axes.plot(*zip(*sorted(front), strict=True), color=GREY, linewidth=1, zorder=1)


def _shown(document: Document) -> list[Figure]:
    """A sweep's first two objectives, or else the first headline of bias and the first of utility."""
    if document.front:
        goals = list(document.front[0].objectives)
        return [figure for goal in goals[:2] if (figure := _standing_for(goal, goals, document))]
    named = {figure.name: figure for figure in document.figures}
    heads = [named[name] for name in document.headlines if name in named and named[name].ideal is not None]
    by_role = {document.meaning(figure.name).role: figure for figure in reversed(heads)}
    shown = by_role.get("bias"), by_role.get("utility") or by_role.get("guard")
    return [figure for figure in shown if figure]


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
