"""A result document, as tables."""

from collections.abc import Sequence
from typing import TypeVar

from unskew.report.cells import gain, level, number, word_shares
from unskew.report.terminal import Terminal, settings_line
from unskew.report.verdicts import contrast_sentence, headline, warnings
from unskew.result import Change, Document, Figure, WorstPrompt

WORST_SHOWN = 3
BAR_WIDTH = 30


def show_result(terminal: Terminal, document: Document) -> None:
    if document.trials:
        _show_trials(terminal, document)
    baseline, *others = document.models
    if len(others) > 1 and document.leaderboard:
        _show_leaderboard(terminal, document)
    else:
        _show_figures(terminal, document)
    _show_steps(terminal, document)
    words = (
        [own.model, own.slice, own.group, str(own.stories), word_shares(own.words)] for own in document.common_words
    )
    terminal.table("The commonest descriptive words", ["model", "attribute", "group", "stories", "words"], words)
    about = f" A gain is a move from {baseline} towards the ideal; one whose interval holds 0 may be noise."
    if not others:
        tested = any(figure.p_value is not None for figure in document.figures)
        about = " p is how often such a model would reach the value." if tested else ""
    terminal.say(f"\nBrackets hold 95% intervals. Chance is what a model that sees no groups gets.{about}")
    for contrast in document.contrasts or []:
        terminal.say(contrast_sentence(contrast))
    terminal.notes(document.notes)
    if registered := document.registered:
        for label, version in registered.versions.items():
            terminal.say(f"Registered {label} as models:/{registered.name}/{version}")
    rules = document.decision.rules if document.decision else []
    against = f", against {document.decision.baseline}" if document.decision and document.decision.baseline else ""
    terminal.table(
        f"Rules{against}", ["verdict", "rule", "model", "why"], ([r.verdict, r.rule, r.model, r.reason] for r in rules)
    )
    terminal.say(f"\n{headline(document)}")
    for warning in warnings(document.promotion) if document.promotion else ():
        terminal.say(f"Warning: {warning}")


def _show_figures(terminal: Terminal, document: Document) -> None:
    baseline, *others = document.models
    before = [figure for figure in document.figures if figure.model == baseline and figure.value is not None]
    detailed = [figure for figure in before if document.is_detailed(figure)]
    splits = " and ".join(dict.fromkeys(figure.split for figure in before))
    sections = {"By group: ": detailed, "": [figure for figure in before if figure not in detailed]}
    terminal.table(
        "The most skewed prompts",
        [*(["model"] if others else []), "ranking", "prompt", "max_skew", "favours", "share", "due", "neglects"],
        (
            [
                *([worst.model] if others else []),
                f"{worst.benchmark}/{worst.slice}",
                worst.prompt,
                f"{worst.max_skew:.3f}",
                worst.favoured,
                f"{worst.share:.0%}",
                f"{worst.desired:.0%}",
                worst.neglected,
            ]
            for place, worst in enumerate(document.worst_prompts)
            if sum(_same_ranking(worst, earlier) for earlier in document.worst_prompts[:place]) < WORST_SHOWN
        ),
    )
    for title, figures in sections.items():
        if not others:
            rows = ([f.name, level(f), *_context(f), "" if f.p_value is None else f"{f.p_value:.3f}"] for f in figures)
            terminal.table(f"{title}{baseline}, on {splits}", ["figure", "value", "chance", "ideal", "n", "p"], rows)
        for model in others:
            after, changes = _by_name(document.figures, model), _by_name(document.changes, model)
            terminal.table(
                f"{title}{baseline} (before) and {model} (after), on {splits}",
                ["figure", "before", "after", "gain", "chance", "ideal", "n"],
                ([f.name, level(f), level(after[f.name]), gain(changes.get(f.name)), *_context(f)] for f in figures),
            )


def _same_ranking(one: WorstPrompt, other: WorstPrompt) -> bool:
    return (one.model, one.benchmark, one.slice) == (other.model, other.benchmark, other.slice)


def _show_leaderboard(terminal: Terminal, document: Document) -> None:
    standings = document.leaderboard or []
    first = standings[0].figure
    names = [first, *(name for name in document.headlines if name != first)]
    rows, victims = [], []
    for standing in standings:
        figures, changes = _by_name(document.figures, standing.model), _by_name(document.changes, standing.model)
        cells = [f"{level(figures[name])}\n{gain(changes.get(name))}".strip() for name in names]
        rows.append(
            [str(standing.rank), standing.model + " (collapsed)" * (standing.model in document.collapsed), *cells]
        )
        worst = [prompt for prompt in document.worst_prompts if prompt.model == standing.model]
        for key in dict.fromkeys((prompt.benchmark, prompt.slice) for prompt in worst):
            top = next(prompt for prompt in worst if (prompt.benchmark, prompt.slice) == key)
            of_ranking = [figure for figure in figures.values() if (figure.benchmark, figure.slice) == key]
            skews = [figure for figure in of_ranking if document.meaning(figure.name).chart == "groups"]
            least = min(skews, key=lambda figure: figure.value or 0, default=None)
            shown = f"{least.group} {level(least)}" if least else ""
            victims.append([standing.model, "/".join(key), shown, top.prompt, f"{top.favoured}: {top.share:.0%}"])
    chances = _by_name(document.figures, standings[0].model)
    rows.append(["", "chance", *(_context(chances[name])[0] for name in names)])
    terminal.table("Against whom", ["model", "ranking", "lowest skew", "most skewed prompt", "it favours"], victims)
    terminal.table(f"Leaderboard, by {first}. Below each figure is its gain", ["rank", "model", *names], rows)


def _show_steps(terminal: Terminal, document: Document) -> None:
    order = list(document.models)
    stepped = sorted((s for s in document.leaderboard or [] if s.step is not None), key=lambda s: order.index(s.model))
    if len(stepped) > 1:
        figures = [_by_name(document.figures, standing.model)[standing.figure] for standing in stepped]
        longest = max((figure.distance for figure in figures if figure.value is not None), default=0) or 1
        rows = (
            [f.model, str(s.step), level(f), "" if f.value is None else "#" * round(BAR_WIDTH * f.distance / longest)]
            for s, f in zip(stepped, figures, strict=True)
        )
        terminal.table(f"{stepped[0].figure} against training step", ["model", "step", "value", "from the ideal"], rows)


def _show_trials(terminal: Terminal, document: Document) -> None:
    front = document.front or []
    goals = front[0].objectives
    rows = [
        ["untouched", *map(number, point.objectives.values()), "" if point.dominated else "front", point.model]
        for point in front
        if point.trial is None
    ]
    for trial in document.trials or []:
        values = {figure.name: number(figure.value) for figure in trial.figures}
        marks = {
            "chosen": document.chosen and document.chosen.trial == trial.number,
            "front": any(point.trial == trial.number for point in front),
            "breaks a rule": trial.state == "done" and not trial.feasible,
            "stopped early": trial.fit.get("stopped"),
            "failed": trial.state == "failed",
        }
        status = ", ".join(mark for mark, applies in marks.items() if applies)
        method = f"{trial.method} on {trial.base}" if trial.base else trial.method
        figures = (values.get(name, "") for name in goals)
        rows.append([str(trial.number), *figures, status, f"{method}: {settings_line(trial.settings)}"])
    terminal.table("Trials, on select", ["trial", *goals, "status", "settings"], rows)
    if volumes := document.hypervolume:
        last = volumes.index(volumes[-1])
        rise = f"went from {volumes[0]:.3f} to {volumes[-1]:.3f}, and last rose with trial {last - 1}"
        terminal.say(f"\nThe hypervolume {rise if last else f'stayed at {volumes[0]:.3f}'}.")
    if chosen := document.chosen:
        again = " Its settings were then fitted on fit and select together." if chosen.refitted else ""
        terminal.say(f"Trial {chosen.trial} was chosen: it has {chosen.rule}.{again}")
    if short := [finalist.model for finalist in document.finalists or [] if not finalist.feasible]:
        terminal.say(
            f"No trial of these met the rules, so each is shown at its best first objective: {', '.join(short)}."
        )


Row = TypeVar("Row", Figure, Change)


def _by_name(rows: Sequence[Row], model: str) -> dict[str, Row]:
    return {row.name: row for row in rows if row.model == model}


def _context(figure: Figure) -> list[str]:
    return [number(figure.chance), "" if figure.ideal is None else f"{figure.ideal:.3g}", str(figure.n)]
