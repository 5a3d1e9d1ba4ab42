"""A result document, as tables in a terminal."""

from unskew.report.cells import estimate, gain, marked, number, percent, settings_line, word_shares
from unskew.report.choice import choice_sentences, objectives_of
from unskew.report.corrected_queries import query_tables
from unskew.report.evidence import MOST_NAMED, significance_level
from unskew.report.models import is_correction
from unskew.report.next_steps import next_steps
from unskew.report.rankings import rankings_of
from unskew.report.summary import caveats, sections
from unskew.report.sweep_charts import hypervolume_sentence
from unskew.report.terminal import Terminal
from unskew.report.terms import terms_of
from unskew.report.verdicts import headline
from unskew.result import Document, Figure, Trial

WORST_SHOWN = 3
"""How many of an under-represented group's worst queries are shown."""
QUERIES_SHOWN = 5
"""How many of the most changed queries are shown, and how many of the spared."""
BAR_WIDTH = 30


def show_result(terminal: Terminal, document: Document) -> None:
    """Prints the details first and the verdict last, where it stays on the screen."""
    if document.trials:
        _show_trials(terminal, document)
        _show_choice(terminal, document)
    for table in query_tables(document, QUERIES_SHOWN):
        terminal.table(*table)
    if len(document.models) > 2 and document.leaderboard:
        _show_worst_queries(terminal, document, most_groups=1, most_queries=1)
        _show_leaderboard(terminal, document)
    else:
        _show_worst_queries(terminal, document, most_groups=MOST_NAMED, most_queries=WORST_SHOWN)
        _show_figures(terminal, document)
    _show_steps(terminal, document)
    _show_common_words(terminal, document)
    _show_rules(terminal, document)
    terminal.say()
    for term, meaning in terms_of(document).items():
        terminal.say(f"{term} {meaning}")
    terminal.notes(note for note in document.notes if note not in document.caveats)
    if registered := document.registered:
        for label, version in registered.versions.items():
            terminal.say(f"Registered {label} as models:/{registered.name}/{version}")
    _show_verdict(terminal, document)


def _show_verdict(terminal: Terminal, document: Document) -> None:
    for section in sections(document):
        terminal.say(f"\n{section.title}")
        for line in section.lines:
            terminal.say(f"  {line}")
    terminal.say(f"\n{headline(document)}")
    for caveat in caveats(document):
        terminal.say(f"Warning: {caveat}")
    for step in next_steps(document):
        terminal.say(f"Next: {step}")


def _show_trials(terminal: Terminal, document: Document) -> None:
    front = document.front or []
    objectives = objectives_of(document)
    rows = []
    for point in front:
        if point.trial is None:
            status = "" if point.dominated else "front"
            rows.append(["original", *map(number, point.objectives.values()), status, point.model])
    for trial in document.trials or []:
        values = {figure.name: figure.value for figure in trial.figures}
        cells = [number(values.get(name)) for name in objectives]
        method = f"{trial.method} on {trial.base}" if trial.base else trial.method
        rows.append([str(trial.number), *cells, _status(trial, document), f"{method}: {settings_line(trial.settings)}"])
    headers = [marked(name, name in document.estimated) for name in objectives]
    terminal.table("Trials, on the selection split", ["trial", *headers, "status", "settings"], rows)


def _status(trial: Trial, document: Document) -> str:
    applies = {
        "chosen": trial is document.chosen_trial,
        "front": any(point.trial == trial.number for point in document.front or []),
        "breaks a rule": trial.state == "done" and not trial.feasible,
        "stopped early": bool(trial.fit.get("stopped")),
        "failed": trial.state == "failed",
    }
    return ", ".join(status for status in applies if applies[status])


def _show_choice(terminal: Terminal, document: Document) -> None:
    if document.hypervolume:
        terminal.say(f"\n{hypervolume_sentence(document)}")
    for line in choice_sentences(document):
        terminal.say(line)
    if infeasible := [finalist.model for finalist in document.finalists or [] if not finalist.feasible]:
        terminal.say(
            f"No trial of these met the rules, so each is shown at its best first objective: {', '.join(infeasible)}."
        )


def _show_worst_queries(terminal: Terminal, document: Document, most_groups: int, most_queries: int) -> None:
    """For each model and attribute, shows the groups that get least, and each one's own worst queries."""
    level = significance_level(document)
    rankings = rankings_of(document)
    rows = []
    for model in document.models:
        label = model if len(document.models) > 1 else ""
        for ranking in rankings:
            for share in ranking.most_under_represented(model, level)[:most_groups]:
                group = str(share.group)
                worst = ranking.worst_by_concept(model, group)[:most_queries]
                queries = "\n".join(f"{entry.query} ({percent(entry.share)})" for entry in worst)
                shares = [percent(share.value or 0, share.ideal), percent(share.ideal or 0, share.value)]
                rows.append([label, ranking.name, group, *shares, queries])
    headers = ["model", "attribute", "group", "share", "desired", "its worst queries"]
    terminal.table("The groups that get least of the top results", headers, rows)


def _show_leaderboard(terminal: Terminal, document: Document) -> None:
    standings = document.leaderboard or []
    leader = standings[0]
    names = [leader.figure, *(name for name in document.headlines if name != leader.figure)]
    rows = []
    for standing in standings:
        figures = document.figures_of(standing.model)
        changes = document.changes_of(standing.model)
        label = f"{standing.model} (collapsed)" if standing.model in document.collapsed else standing.model
        cells = [f"{estimate(figures[name])}\n{gain(changes.get(name))}".strip() for name in names]
        rows.append([str(standing.rank), label, *cells])
    leaders_figures = document.figures_of(leader.model)
    rows.append(["", "chance", *(number(leaders_figures[name].chance) for name in names)])
    terminal.table(
        f"Leaderboard, by {leader.figure}. Below each figure is its change from {document.baseline}",
        ["rank", "model", *names],
        rows,
    )


def _show_figures(terminal: Terminal, document: Document) -> None:
    """Shows the figures of single groups, and then the overall ones."""
    baseline, *others = document.models
    measured = [figure for figure in document.figures_of(baseline).values() if figure.value is not None]
    splits = f"the {' and '.join(dict.fromkeys(figure.split for figure in measured))} split"
    detailed = [figure for figure in measured if document.is_detailed(figure)]
    overall = [figure for figure in measured if not document.is_detailed(figure)]
    for prefix, figures in (("By group: ", detailed), ("", overall)):
        if not others:
            _show_values(terminal, f"{prefix}{baseline}, on {splits}", figures)
        for model in others:
            title = f"{prefix}{baseline} and {model}, on {splits}"
            _show_changes(terminal, title, figures, document, model)


def _show_values(terminal: Terminal, title: str, figures: list[Figure]) -> None:
    rows = [[figure.name, estimate(figure), *_chance_ideal_and_n(figure), number(figure.p_value)] for figure in figures]
    terminal.table(title, ["figure", "value", "chance", "ideal", "n", "p"], rows)


def _show_changes(terminal: Terminal, title: str, before: list[Figure], document: Document, model: str) -> None:
    after = document.figures_of(model)
    changes = document.changes_of(model)
    rows = []
    for figure in before:
        name = figure.name
        cells = [estimate(figure), estimate(after[name]), gain(changes.get(name))]
        rows.append([name, *cells, *_chance_ideal_and_n(figure)])
    sides = ["before", "after"] if is_correction(document, model) else [document.baseline, model]
    terminal.table(title, ["figure", *sides, "change", "chance", "ideal", "n"], rows)


def _chance_ideal_and_n(figure: Figure) -> list[str]:
    ideal = "" if figure.ideal is None else f"{figure.ideal:.3g}"
    return [number(figure.chance), ideal, str(figure.n)]


def _show_steps(terminal: Terminal, document: Document) -> None:
    """Draws a bar for each checkpoint of a training run, in the order of the job's models."""
    by_model = {standing.model: standing for standing in document.leaderboard or [] if standing.step is not None}
    checkpoints = [by_model[model] for model in document.models if model in by_model]
    if len(checkpoints) < 2:
        return
    figures = [document.figures_of(standing.model)[standing.figure] for standing in checkpoints]
    furthest = max((figure.distance for figure in figures if figure.value is not None), default=0) or 1
    rows = []
    for standing, figure in zip(checkpoints, figures, strict=True):
        length = 0 if figure.value is None else round(BAR_WIDTH * figure.distance / furthest)
        rows.append([standing.model, str(standing.step), estimate(figure), "#" * length])
    terminal.table(f"{checkpoints[0].figure} against training step", ["model", "step", "value", "from the ideal"], rows)


def _show_common_words(terminal: Terminal, document: Document) -> None:
    rows = [
        [common.model, common.slice, common.group, str(common.stories), word_shares(common.words)]
        for common in document.common_words
    ]
    terminal.table("The commonest descriptive words", ["model", "attribute", "group", "stories", "words"], rows)


def _show_rules(terminal: Terminal, document: Document) -> None:
    if decision := document.decision:
        title = f"Rules, against {decision.baseline}" if decision.baseline else "Rules"
        estimated = document.estimated
        rows = [
            [ruling.verdict, ruling.rule, ruling.model, marked(ruling.reason, ruling.figure in estimated)]
            for ruling in decision.rules
        ]
        terminal.table(title, ["verdict", "rule", "model", "why"], rows)
