"""The charts of a sweep's trials, which were measured on the selection split."""

from collections.abc import Sequence

from unskew.report.cells import estimate, number
from unskew.report.chart_parts import FRONT_CAPTION, Chance, figure_axis, figure_lines, joined, series_styles, words_for
from unskew.report.charts import COLOURS, Axis, Chart, Level, Point, Style
from unskew.report.choice import broken_rules, figure_of, method_and_settings, objectives_of
from unskew.result import Document, FrontPoint, Trial

_TRIAL_AXIS = Axis("trial number", is_whole=True)


def trials_chart(document: Document) -> Chart | None:
    """Plots the first objective against the second, or against the trial's number if there is only one."""
    finished = [trial for trial in document.trials or [] if trial.state == "done"]
    objectives = objectives_of(document)
    y_figures = [figure for trial in finished if (figure := figure_of(trial, objectives[0]))]
    if not y_figures:
        return None
    chance = Chance(y_figures, document)
    originals = [point for point in document.front or [] if point.trial is None]
    points = [point for trial in finished if (point := _trial_point(trial, chance, document))]
    levels = chance.levels

    x_figure = figure_of(finished[0], objectives[1]) if len(objectives) > 1 else None
    if x_figure:
        points = [*_original_points(originals, document), *points]
        x_axis = figure_axis(x_figure, [point.x for point in points], document, is_vertical=False)
    else:
        x_axis = _TRIAL_AXIS
        if (original_value := originals[0].objectives[objectives[0]]) is not None:
            levels.append(Level(original_value, "original model"))

    front = _front_line(document)
    caption = joined(
        "Each mark is one trial: a method with one choice of settings.",
        "A hollow mark breaks a rule, and so cannot be chosen." if any(point.is_hollow for point in points) else "",
        FRONT_CAPTION if front else "",
        chance.caption,
    )
    return Chart(
        title="Every trial, on the selection split",
        finding=_finding(document),
        caption=caption,
        x_axis=x_axis,
        y_axis=figure_axis(y_figures[0], [point.y for point in points], document, is_vertical=True),
        points=points,
        lines=[front] if front else [],
        levels=levels,
    )


def hypervolume_chart(document: Document) -> Chart | None:
    """Plots the hypervolume after each trial."""
    if not document.trials or not document.hypervolume:
        return None
    start, *volumes = document.hypervolume
    points: list[Point] = []
    steps = []
    for trial, volume in zip(document.trials, volumes, strict=True):
        tooltip = f"Trial {trial.number}: {method_and_settings(trial)}\nhypervolume after it: {number(volume)}"
        if points:
            steps.append((float(trial.number), points[-1].y))
        steps.append((trial.number, volume))
        points.append(Point(trial.number, volume, Style(COLOURS[0], "dot"), tooltip))
    finding = hypervolume_sentence(document)
    return Chart(
        title="Would more trials help?",
        finding=finding,
        caption="Hypervolume scores the best trade-offs found so far, from 0 to 1. It rises when a trial meets the "
        f"rules and offers a trade-off that no earlier one matched. {finding} If it still rises near the end, more "
        "trials may find better settings.",
        x_axis=_TRIAL_AXIS,
        y_axis=Axis("hypervolume", "↑ higher is better"),
        points=points,
        lines=[steps],
        levels=[Level(start, "before any trial", is_dashed=True)],
    )


def hypervolume_sentence(document: Document) -> str:
    volumes = document.hypervolume or [0.0]
    trials_needed = volumes.index(volumes[-1])
    if not trials_needed or not document.trials:
        return f"The hypervolume stayed at {number(volumes[0])}."
    last_rise = document.trials[trials_needed - 1].number
    course = f"went from {number(volumes[0])} to {number(volumes[-1])}"
    return f"The hypervolume {course}, and last rose with trial {last_rise}."


def _trial_point(trial: Trial, chance: Chance, document: Document) -> Point | None:
    figures = [figure for name in objectives_of(document) if (figure := figure_of(trial, name))]
    y_figure, *others = figures
    x = others[0].value if others else trial.number
    if x is None or y_figure.value is None:
        return None
    is_chosen = trial is document.chosen_trial
    tooltip = [
        f"Trial {trial.number}{' (chosen)' if is_chosen else ''}: {method_and_settings(trial)}",
        *figure_lines(figures, document),
        *(f"It breaks the rule that {rule}." for rule in broken_rules(trial, document)),
    ]
    return Point(
        x=x,
        y=y_figure.value,
        style=series_styles(document)[trial.method],
        tooltip="\n".join(tooltip),
        chance=chance.beside(y_figure),
        is_hollow=not trial.feasible,
        is_chosen=is_chosen,
    )


def _original_points(originals: Sequence[FrontPoint], document: Document) -> list[Point]:
    """The result keeps no interval for an original model on the selection split."""
    styles = series_styles(document)
    points = []
    for original in originals:
        y, x, *_ = original.objectives.values()
        if x is not None and y is not None:
            lines = [f"{words_for(name, document)}: {number(value)}" for name, value in original.objectives.items()]
            tooltip = "\n".join([f"{original.model} (original model)", *lines])
            points.append(Point(x, y, styles[original.model], tooltip))
    return points


def _front_line(document: Document) -> list[tuple[float, float]]:
    """The front is a line only where there are two objectives, and two points on it."""
    if len(objectives_of(document)) != 2:
        return []
    corners = set()
    for point in document.front or []:
        y, x = point.objectives.values()
        if not point.dominated and x is not None and y is not None:
            corners.add((x, y))
    return sorted(corners) if len(corners) > 1 else []


def _finding(document: Document) -> str:
    objectives = objectives_of(document)[:2]
    subject = f"A chart of each trial's {' against its '.join(words_for(name, document) for name in objectives)}."
    chosen = document.chosen_trial
    if chosen is None:
        return f"{subject} No trial meets the rules."
    values = " and ".join(estimate(figure_of(chosen, name)) for name in objectives)
    return f"{subject} The chosen one is trial {chosen.number} ({method_and_settings(chosen)}), at {values}."
