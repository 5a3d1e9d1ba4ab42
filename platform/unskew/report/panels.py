"""Draws the panels of bias against utility. Each function fills one pair of matplotlib's axes from a result."""

from collections.abc import Sequence
from typing import Any

from unskew.metrics.pareto import dominated
from unskew.report.cells import marked
from unskew.report.charts import BLACK, GREY, Style, error_bar, series_style, shortened
from unskew.result import Document, Figure

UNTOUCHED = Style(BLACK, "*")
_UNTOUCHED_SIZE = 11
_MODEL_SIZE = 6


def series_styles(document: Document) -> dict[str, Style]:
    """Gives a style to each method of a sweep, or else to each model but the baseline."""
    if document.trials:
        names = list(dict.fromkeys(trial.method for trial in document.trials))
    else:
        _, *names = document.models
    return {name: series_style(position) for position, name in enumerate(names)}


def plotted_figures(document: Document) -> list[Figure]:
    """Picks the figures for the vertical and the horizontal axis of `draw_models`. There may be fewer than two.

    They are a sweep's first two objectives, or else the first headline of bias and the first of utility.
    """
    if document.front:
        objectives = list(document.front[0].objectives)
        picked = [_standing_for(objective, objectives, document) for objective in objectives[:2]]
    else:
        by_name = {figure.name: figure for figure in document.figures}
        first_by_role: dict[str, Figure] = {}
        for name in document.headlines:
            if name in by_name and by_name[name].ideal is not None:
                first_by_role.setdefault(document.meaning(name).role, by_name[name])
        picked = [first_by_role.get("bias"), first_by_role.get("utility") or first_by_role.get("guard")]
    return [figure for figure in picked if figure]


def draw_trials(axes: Any, document: Document) -> None:
    """Plots a sweep's trials on the select split. With one objective, the trials lie in their order."""
    styles = series_styles(document)
    front = document.front or []
    y_name, *other_objectives = front[0].objectives
    x_name = other_objectives[0] if other_objectives else None
    for trial in document.trials or []:
        if trial.state == "done":
            values = {figure.name: figure.value for figure in trial.figures}
            x = values[x_name] if x_name else trial.number
            fill = "full" if trial.feasible else "none"
            axes.plot(x, values[y_name], fillstyle=fill, **styles[trial.method]._asdict())
    on_front = []
    for point in front:
        x = point.objectives[x_name] if x_name else -1
        y = point.objectives[y_name]
        if x is None or y is None:
            continue
        if not point.dominated:
            on_front.append((x, y))
        if point.trial is None:
            axes.plot(x, y, markersize=_UNTOUCHED_SIZE, **UNTOUCHED._asdict())
    if len(other_objectives) == 1:
        _draw_front(axes, on_front)
    title = "Trials on select. Hollow: breaks a rule"
    axes.set(title=title, xlabel=_axis_label(x_name or "trial", document), ylabel=_axis_label(y_name, document))


def draw_models(axes: Any, document: Document) -> None:
    """Plots each audited model with its intervals. With one figure to plot, the models lie in their order."""
    y_axis, *other_axes = plotted_figures(document)
    x_name = other_axes[0].name if other_axes else None
    styles = series_styles(document)
    infeasible = {finalist.model for finalist in document.finalists or [] if not finalist.feasible}
    points = []
    for position, model in enumerate(document.models):
        figures = document.figures_of(model)
        y = figures[y_axis.name]
        x = figures[x_name] if x_name else None
        if model in document.collapsed or y.value is None or (x is not None and x.value is None):
            continue
        style = styles.get(model, UNTOUCHED)
        axes.errorbar(
            x.value if x else position,
            y.value,
            yerr=error_bar(y),
            xerr=error_bar(x) if x else None,
            elinewidth=0.6,
            markersize=_UNTOUCHED_SIZE if style == UNTOUCHED else _MODEL_SIZE,
            fillstyle="none" if model in infeasible else "full",
            **style._asdict(),
        )
        if x:
            points.append((x, y))
    are_dominated = dominated([(x.distance, y.distance) for x, y in points])
    on_front = [point for point, is_dominated in zip(points, are_dominated, strict=True) if not is_dominated]
    _draw_front(axes, [(x.value, y.value) for x, y in on_front])
    if y_axis.chance is not None and document.meaning(y_axis.name).role == "bias":
        axes.axhline(y_axis.chance, color=GREY, linestyle="--", linewidth=1)
    title = f"On {y_axis.split}, with 95% intervals. Dashed: chance"
    axes.set(title=title, xlabel=_axis_label(x_name or "model", document), ylabel=_axis_label(y_axis.name, document))


def draw_hypervolume(axes: Any, document: Document) -> None:
    volumes = document.hypervolume or []
    axes.step(range(len(volumes)), volumes, where="post")
    axes.set(xlabel="trials", ylabel="hypervolume")
    axes.locator_params(axis="x", integer=True)


def draw_key(axes: Any, document: Document) -> None:
    """Names each method's marker."""
    axes.plot([], [], linestyle="", **UNTOUCHED._asdict())
    labels = ["untouched"]
    for method, style in series_styles(document).items():
        axes.plot([], [], linestyle="", **style._asdict())
        labels.append(shortened(method, 30))
    axes.legend(list(axes.lines), labels, loc="center", ncols=2)
    axes.axis("off")


def _axis_label(name: str, document: Document) -> str:
    return marked(shortened(name), name in document.estimated)


def _draw_front(axes: Any, points: Sequence[tuple[Any, Any]]) -> None:
    if len(points) > 1:
        xs, ys = zip(*sorted(points), strict=True)
        axes.plot(xs, ys, color=GREY, linewidth=1, zorder=1)


def _standing_for(objective: str, objectives: Sequence[str], document: Document) -> Figure | None:
    """Finds the audit's figure for one of a sweep's objectives.

    It is the objective itself, unless an earlier benchmark asks the same of the same data, perhaps with other prompts.
    """
    data = {part.benchmark: part.data for part in document.coverage if part.split == "confirm"}

    def question(figure: Figure) -> tuple[str | None, ...]:
        return figure.metric, figure.slice, figure.group, figure.split, data.get(figure.benchmark)

    itself = next((figure for figure in document.figures if figure.name == objective), None)
    if itself is None:
        return None
    alike = [figure for figure in document.figures if question(figure) == question(itself)]
    return next(figure for figure in alike if figure is itself or figure.name not in objectives)
