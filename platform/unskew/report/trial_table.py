"""The table of a sweep's trials. Each setting has a column of its own, so that it can be sorted by."""

from typing import Any, NamedTuple

from unskew.report.cells import capitalised, estimate
from unskew.report.chart_parts import words_for
from unskew.report.choice import broken_rules, figure_of, objectives_of
from unskew.result import Document, Trial


class Cell(NamedTuple):
    text: str
    is_numeric: bool = False
    """Whether its column sorts by `value`, and not by text. A cell with no value then comes last."""
    value: float | None = None
    details: tuple[str, ...] = ()


class Row(NamedTuple):
    cells: list[Cell]
    is_chosen: bool


class TrialTable(NamedTuple):
    headers: list[str]
    rows: list[Row]


def trial_table(document: Document) -> TrialTable:
    trials = document.trials or []
    objectives = objectives_of(document)
    settings = list(dict.fromkeys(key for trial in trials for key in trial.settings))
    numeric_settings = {key for trial in trials for key, value in trial.settings.items() if _is_number(value)}

    rows = []
    for trial in trials:
        is_chosen = trial is document.chosen_trial
        cells = [
            Cell(str(trial.number), is_numeric=True, value=trial.number),
            Cell(f"{trial.method} on {trial.base}" if trial.base else trial.method),
            *(_figure_cell(trial, name) for name in objectives),
            *(_setting_cell(trial, key, is_numeric=key in numeric_settings) for key in settings),
            Cell("chosen") if is_chosen else _outcome_cell(trial, document),
        ]
        rows.append(Row(cells, is_chosen))
    figure_headers = [words_for(name, document) for name in objectives]
    setting_headers = [key.replace("_", " ") for key in settings]
    headers = ["trial", "method", *figure_headers, *setting_headers, "outcome"]
    return TrialTable([capitalised(header) for header in headers], rows)


def _figure_cell(trial: Trial, name: str) -> Cell:
    figure = figure_of(trial, name)
    if figure is None:
        return Cell("", is_numeric=True)
    return Cell(estimate(figure), is_numeric=True, value=figure.value)


def _setting_cell(trial: Trial, key: str, *, is_numeric: bool) -> Cell:
    if key not in trial.settings:
        return Cell("", is_numeric)
    value = trial.settings[key]
    text = f"{value:.3g}" if isinstance(value, float) else str(value)
    return Cell(text, is_numeric, value if _is_number(value) else None)


def _outcome_cell(trial: Trial, document: Document) -> Cell:
    if trial.state == "failed":
        return Cell("failed", details=(trial.error or "",))
    if trial.feasible:
        return Cell("meets the rules")
    return Cell("breaks a rule", details=tuple(f"Rule: {rule}." for rule in broken_rules(trial, document)))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
