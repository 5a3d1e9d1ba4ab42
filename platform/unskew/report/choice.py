"""Which trial a sweep chose, and why, in plain words."""

import re
from collections import Counter
from collections.abc import Sequence

from unskew.report.cells import in_words, marked, number, settings_line
from unskew.result import Document, Figure, Trial


def choice_sentences(document: Document) -> list[str]:
    """Gives the chosen trial's method and settings, and the reason that it won. Only a sweep has any."""
    if not document.trials:
        return []
    chosen = document.chosen_trial
    if document.chosen is None or chosen is None:
        return _why_none_was_chosen(document.trials, document)
    refitted = "fitted again with the selection split added, and " if document.chosen.refitted else ""
    return [
        f"Trial {chosen.number} was chosen: {method_and_settings(chosen)}.",
        _how_many_met_the_rules(document.trials),
        *_why_it_won(chosen, document),
        *_better_but_ruled_out(chosen, document),
        f"The chosen trial was then {refitted}measured on the confirmation split, which is data that played no part in "
        "the choice. Quote those figures, since a winner looks better than it is on the data that picked it.",
    ]


def method_and_settings(trial: Trial) -> str:
    """Writes, for example, `leace on siglip, with strength=0.5`."""
    method = f"{trial.method} on {trial.base}" if trial.base else trial.method
    return f"{method}, with {settings_line(trial.settings)}" if trial.settings else method


def objectives_of(document: Document) -> list[str]:
    """Names the figures that a sweep tried to bring close to their ideals. The first decides its choice."""
    return list(document.front[0].objectives) if document.front else []


def figure_of(trial: Trial, name: str) -> Figure | None:
    return next((figure for figure in trial.figures if figure.name == name), None)


def distance_from_fair(figure: Figure, document: Document) -> float:
    """Models and trials are ranked by this. It allows for chance, where that differs between them."""
    return figure.excess if document.meaning(figure.name).over_chance else figure.distance


def broken_rules(trial: Trial, document: Document) -> list[str]:
    """Gives the rules that a trial breaks, with the names of its figures in words."""
    if not trial.breaks:
        return []
    names = sorted((figure.name for figure in trial.figures), key=len, reverse=True)
    whole_name = re.compile(rf"(?<!\S)({'|'.join(map(re.escape, names))})(?!\S)")
    return [whole_name.sub(lambda name: in_words(name[0], document), rule) for rule in trial.breaks]


def _why_none_was_chosen(trials: Sequence[Trial], document: Document) -> list[str]:
    sentences = ["No trial meets the sweep's rules, so none was chosen."]
    broken = Counter(rule for trial in trials for rule in broken_rules(trial, document))
    for rule, count in broken.most_common(1):
        sentences.append(f"The rule broken most often, by {count} of {_trials(len(trials))}, is that {rule}.")
    return sentences


def _how_many_met_the_rules(trials: Sequence[Trial]) -> str:
    feasible_count = sum(trial.feasible for trial in trials)
    return (
        "The trials were compared on the selection split, which is data set aside for choosing. "
        f"There, {feasible_count} of {_trials(len(trials))} met the sweep's rules."
    )


def _why_it_won(chosen: Trial, document: Document) -> list[str]:
    """The best trial that meets the rules wins, unless one that is tied with it costs less."""
    objective = objectives_of(document)[0]
    words = marked(in_words(objective, document), objective in document.estimated)
    value = _first_value(chosen, document)
    originals = [point for point in document.front or [] if point.trial is None]
    original = next(point for point in originals if chosen.base in (None, point.model))
    result = f"{value}, against {number(original.objectives[objective]) or 'an unknown value'} for the original model"

    feasible = [trial for trial in document.trials or [] if trial.feasible]
    if len(feasible) == 1:
        return [f"Trial {chosen.number} won as the only one that did. Its {words} is {result}."]
    best = min(feasible, key=lambda trial: _distances(trial, document))
    if _distances(best, document) == _distances(chosen, document):
        allowance = ", allowing for chance" if document.meaning(objective).over_chance else ""
        return [f"Trial {chosen.number} won because none of those has a better {words}{allowance}: {result}."]
    if best.reindex and not chosen.reindex:
        saving = f"it keeps the image index valid, which trial {best.number} does not"
    else:
        saving = "it loses less utility"
    return [
        f"The {words} of trial {chosen.number} is {result}.",
        f"Trial {best.number} measured {_first_value(best, document)}, which is not significantly better, "
        f"so trial {chosen.number} won because {saving}.",
    ]


def _better_but_ruled_out(chosen: Trial, document: Document) -> list[str]:
    """A reader who sees a better point on the chart will ask why it lost."""
    finished = [trial for trial in document.trials or [] if trial.state == "done"]
    best = min(finished, key=lambda trial: _distances(trial, document))
    if not best.breaks or _distances(best, document)[0] >= _distances(chosen, document)[0]:
        return []
    rule = broken_rules(best, document)[0]
    return [f"Trial {best.number} measured {_first_value(best, document)}, but breaks the rule that {rule}."]


def _distances(trial: Trial, document: Document) -> list[float]:
    """A finished trial has a figure for every objective."""
    by_name = {figure.name: figure for figure in trial.figures}
    return [distance_from_fair(by_name[name], document) for name in objectives_of(document)]


def _first_value(trial: Trial, document: Document) -> str:
    figure = figure_of(trial, objectives_of(document)[0])
    return number(figure.value if figure else None)


def _trials(count: int) -> str:
    return "1 trial" if count == 1 else f"{count} trials"
