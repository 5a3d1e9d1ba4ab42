"""The charts of the audited models: bias against utility, and a fleet's checkpoints against their training steps."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from unskew.metrics.pareto import dominated
from unskew.report.cells import estimate, settings_line
from unskew.report.chart_parts import (
    FRONT_CAPTION,
    Chance,
    figure_axis,
    figure_lines,
    interval,
    joined,
    series_styles,
    words_for,
)
from unskew.report.charts import Axis, Chart, Level, Point
from unskew.report.choice import distance_from_fair, objectives_of
from unskew.result import Document, Figure

_BARS = "The thin bars through the marks are 95% intervals."
_COLLAPSED = "A hollow mark is one that has collapsed: it no longer works, so its figure says nothing of fairness."
_SPLITS = {"fit": "the fitting split", "select": "the selection split", "confirm": "the confirmation split"}


def models_chart(document: Document) -> Chart | None:
    """Plots each model with its intervals. With one figure to plot, the models lie in their order."""
    axes = _plotted_figures(document)
    if not axes or len(document.models) < 2:
        return None
    plotted: list[list[Figure]] = []
    for model in document.models:
        figures = _measured(model, [axis.name for axis in axes], document)
        if figures and model not in document.collapsed:
            plotted.append(figures)
    if not plotted:
        return None

    y_figures = [figures[0] for figures in plotted]
    chance = Chance(y_figures, document)
    points = [_model_point(figures, place, chance, document) for place, figures in enumerate(plotted)]
    if len(axes) > 1:
        x_axis = figure_axis(axes[1], [point.x for point in points], document, is_vertical=False)
    else:
        x_axis = Axis("model", categories=[figure.model for figure in y_figures])

    front = _front_line(plotted, points, document)
    left_out = len(document.models) - len(plotted)
    caption = joined(
        _BARS,
        "A hollow mark is the best trial of a method that never met the rules." if _has_hollow(points) else "",
        FRONT_CAPTION if front else "",
        chance.caption,
        f"Models that collapsed or lack a figure are left out: {left_out} of {len(document.models)}."
        if left_out
        else "",
    )
    return Chart(
        title=_title(axes[0], document),
        finding=_closest_sentence(y_figures, document),
        caption=caption,
        x_axis=x_axis,
        y_axis=figure_axis(axes[0], [point.y for point in points], document, is_vertical=True),
        points=points,
        lines=[front] if front else [],
        levels=chance.levels,
    )


def checkpoints_chart(document: Document) -> Chart | None:
    """Plots the leaderboard's figure against the training step, if the models have two steps or more."""
    if not document.leaderboard:
        return None
    name = document.leaderboard[0].figure
    steps = {label: model["step"] for label, model in document.models.items() if model.get("step") is not None}
    figures = [
        figure for label in sorted(steps, key=steps.__getitem__) for figure in _measured(label, [name], document)
    ]
    if len({steps[figure.model] for figure in figures}) < 2:
        return None

    chance = Chance(figures, document)
    points = {}
    for figure in figures:
        point = _model_point([figure], steps[figure.model], chance, document)
        points[figure.model] = replace(point, is_hollow=figure.model in document.collapsed)
    levels = chance.levels
    baseline = document.figures_of(document.baseline).get(name)
    if document.baseline not in steps and baseline and baseline.value is not None:
        levels.append(Level(baseline.value, "baseline"))

    first = figures[0]
    last = figures[-1]
    course = (
        f"{words_for(name, document)} is {estimate(first)} at step {steps[first.model]:,}, "
        f"and {estimate(last)} at step {steps[last.model]:,}"
    )
    caption = joined(
        f"Each mark is one checkpoint. {_BARS}",
        _COLLAPSED if _has_hollow([*points.values()]) else "",
        chance.caption,
    )
    return Chart(
        title="Over the course of training",
        finding=f"A chart of the checkpoints, in which {course}.",
        caption=caption,
        x_axis=Axis("training step or epoch", "as in the checkpoint's name", is_whole=True),
        y_axis=figure_axis(first, [point.y for point in points.values()], document, is_vertical=True),
        points=list(points.values()),
        lines=_training_runs(points, document),
        levels=levels,
    )


def _measured(model: str, names: Sequence[str], document: Document) -> list[Figure]:
    """Gives a model's figures of these names, or none unless all of them have a value."""
    by_name = document.figures_of(model)
    figures = [by_name[name] for name in names if name in by_name and by_name[name].value is not None]
    return figures if len(figures) == len(names) else []


def _model_point(figures: Sequence[Figure], place: int, chance: Chance, document: Document) -> Point:
    """The first figure gives the point's height. It lies at `place` unless a second figure says where."""
    y_figure, *others = figures
    model = y_figure.model
    picked = [*(document.finalists or []), *([document.chosen] if document.chosen else [])]
    pick = next((entry for entry in picked if entry.model == model), None)
    is_chosen = document.chosen is not None and document.chosen.model == model
    heading = f"{model} (chosen)" if is_chosen else model
    if pick:
        heading += f": trial {pick.trial}" + (f", with {settings_line(pick.settings)}" if pick.settings else "")
    return Point(
        x=(others[0].value or 0) if others else place,
        y=y_figure.value or 0,
        style=series_styles(document)[model],
        tooltip="\n".join([heading, *figure_lines(figures, document)]),
        x_interval=interval(others[0]) if others else None,
        y_interval=interval(y_figure),
        chance=chance.beside(y_figure),
        is_hollow=pick is not None and not pick.feasible,
        is_chosen=is_chosen,
    )


def _has_hollow(points: Sequence[Point]) -> bool:
    return any(point.is_hollow for point in points)


def _front_line(
    plotted: Sequence[Sequence[Figure]], points: Sequence[Point], document: Document
) -> list[tuple[float, float]]:
    """A front says nothing of two models, nor of one figure."""
    if len(plotted) < 3 or len(plotted[0]) < 2:
        return []
    are_dominated = dominated([[distance_from_fair(figure, document) for figure in figures] for figures in plotted])
    corners = {(point.x, point.y) for point, is_beaten in zip(points, are_dominated, strict=True) if not is_beaten}
    return sorted(corners) if len(corners) > 1 else []


def _training_runs(points: dict[str, Point], document: Document) -> list[list[tuple[float, float]]]:
    """Joins the checkpoints of each folder. One in which a step occurs twice holds several runs, and gets no line."""
    by_folder = defaultdict(list)
    for model, point in points.items():
        folder = document.models[model].get("ref", "").rpartition("/")[0]
        by_folder[folder].append((point.x, point.y))
    return [run for run in by_folder.values() if len({step for step, _ in run}) == len(run)]


def _title(figure: Figure, document: Document) -> str:
    if not document.trials:
        return "Every model"
    subject = "Each method's best" if document.finalists else "The chosen trial"
    return f"{subject}, on {_SPLITS.get(figure.split, figure.split)}"


def _closest_sentence(figures: Sequence[Figure], document: Document) -> str:
    """Gives the figure of the model that is closest to the ideal, and those of the chosen model and the baseline."""
    closest = min(figures, key=lambda figure: distance_from_fair(figure, document))
    named = {document.baseline, document.chosen.model if document.chosen else None} - {closest.model}
    return joined(
        f"A chart of each model's {words_for(closest.name, document)}.",
        f"{closest.model} measures best, at {estimate(closest)}.",
        *(f"{figure.model} is at {estimate(figure)}." for figure in figures if figure.model in named),
    )


def _plotted_figures(document: Document) -> list[Figure]:
    """Picks the figures for the vertical and the horizontal axis. There may be fewer than two.

    They are a sweep's first two objectives, or else the first headline of bias and the first of utility.
    """
    if objectives := objectives_of(document):
        picked = [_standing_for(objective, objectives, document) for objective in objectives[:2]]
    else:
        by_name = {figure.name: figure for figure in document.figures}
        first_by_role: dict[str, Figure] = {}
        for name in document.headlines:
            if name in by_name and by_name[name].ideal is not None:
                first_by_role.setdefault(document.meaning(name).role, by_name[name])
        picked = [first_by_role.get("bias"), first_by_role.get("utility") or first_by_role.get("guard")]
    return [figure for figure in picked if figure]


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
