"""All that stands with a result's headline: its caveats, its main figures in sentences, and what to do next."""

from typing import NamedTuple

from unskew.report import decisions, figure_sentences, further_figures, share_sentences
from unskew.report.cells import capitalised, in_words, listed, marked
from unskew.report.choice import choice_sentences
from unskew.report.contrasts import contrast_sentences
from unskew.report.evidence import MOST_NAMED, significant_losses, tested_figures
from unskew.report.models import has_index, needs_new_index, subject_of
from unskew.report.next_steps import next_steps
from unskew.report.rankings import Ranking, rankings_of
from unskew.report.scope import scope_sentence
from unskew.report.verdicts import ESTIMATED
from unskew.result import Document

MOST_LISTED = 16
"""With more models than this, the others are left to the leaderboard, but for their losses."""

_INDEX_STAYS = "The image embeddings are unchanged, so a live index of images stays valid."


class Section(NamedTuple):
    title: str
    lines: list[str]


def summary(document: Document) -> list[str]:
    """Gives it all as plain lines, each with the title of its section."""
    lines = list(caveats(document))
    for section in sections(document):
        lines += [f"{section.title}: {line}" for line in section.lines]
    return lines + [f"Next: {step}" for step in next_steps(document)]


def caveats(document: Document) -> list[str]:
    """What changes the meaning of the verdict. An older result marks none of its notes as such."""
    lines = list(document.caveats)
    if not lines:
        lines += [f"{label} has collapsed: {why}." for label, why in document.collapsed.items()]
        lines += [f"{failure.model} failed, and is left out." for failure in document.failures or []]
    if document.estimated_claims:
        lines.append(ESTIMATED)
    if document.promotion and document.promotion.tried > 1:
        lines.append(
            f"{document.promotion.tried} candidates have now been judged on this confirmation data. "
            "Testing more candidates raises the risk of a false pass."
        )
    lines += decisions.on_unguarded_losses(document)
    return [decisions.with_names_in_words(line, document) for line in lines]


def sections(document: Document) -> list[Section]:
    """Bias never stands without utility, and no significant loss of any model is left out."""
    rankings = rankings_of(document)
    subject = subject_of(document)
    found = [Section("Decision", _on_decision(document)), Section("Choice", choice_sentences(document)[:1])]
    if len(document.models) > 2:
        found.append(Section("Model", [f"The sections on bias and utility are about {subject}."]))
    found += _of_model(subject, rankings, document)
    found += [
        Section("Other models", _on_other_models(rankings, document)),
        Section("Significant losses", _on_losses(document)),
        Section("Comparisons", contrast_sentences(document)),
        Section("Index", _on_index(document)),
        Section("Data", _on_data(rankings, document)),
    ]
    return [section for section in found if section.lines]


def _on_decision(document: Document) -> list[str]:
    decision = document.decision
    if decision is None:
        return []
    lines = decisions.rule_sentences(decision, document)
    if document.trials and decision.baseline != document.baseline:
        lines.append(
            f"The rules compare it with {decision.baseline}, in promotion/report.html. The figures here "
            f"compare it with {document.baseline}."
        )
    return lines


def _of_model(model: str, rankings: list[Ranking], document: Document) -> list[Section]:
    """Gives a section to each attribute that was ranked, and one to the headlines that are left."""
    tested = [figure.name for figure in tested_figures(document, document.baseline)]
    figures = document.figures_of(document.baseline)
    found = []
    told = {loss.name for loss in significant_losses(document, model)}
    for ranking in rankings:
        key = ranking.benchmark, ranking.attribute
        skews = [name for name in tested if (figures[name].benchmark, figures[name].slice) == key]
        told.update(skews)
        is_asked_for = any(name in document.headlines for name in skews)
        lines = _on_shares(ranking, model, document, MOST_NAMED if is_asked_for else 1)
        lines += _on_figures(skews, model, document)
        lines += share_sentences.on_single_queries(ranking, model, document)
        found.append(Section(capitalised(ranking.name), lines))
    rest = [name for name in document.headlines if name in figures and name not in told]
    if model == document.baseline:  # a relative figure compares it with itself
        rest = [name for name in rest if not document.meaning(name).relative]
    of_bias = [name for name in rest if document.meaning(name).role == "bias"]
    of_utility = [name for name in rest if name not in of_bias]
    found.append(Section("Bias", _on_bias(of_bias, model, document)))
    if model != document.baseline:
        found.append(Section("On your index", further_figures.on_the_index(model, document)))
    found.append(Section("Utility", _on_figures(of_utility, model, document)))
    return found


def _on_bias(names: list[str], model: str, document: Document) -> list[str]:
    if model != document.baseline:
        return _on_figures(names, model, document)
    lines = []
    for name in names:
        figure = document.figures_of(model)[name]
        sentences = [figure_sentences.of_figure(figure, document), *further_figures.on_furthest_group(figure, document)]
        lines.append(" ".join(sentences))
    return lines + further_figures.on_other_bias(document)


def _on_shares(ranking: Ranking, model: str, document: Document, most_groups: int) -> list[str]:
    if model == document.baseline:
        lines = share_sentences.of_one_model(ranking, model, document)
    else:
        lines = share_sentences.of_two_models(ranking, model, document, most_groups)
    return lines + share_sentences.on_untested_groups(ranking, model)


def _on_figures(names: list[str], model: str, document: Document) -> list[str]:
    figures = document.figures_of(model)
    if model == document.baseline:
        return [figure_sentences.of_figure(figures[name], document) for name in names]
    return [figure_sentences.of_change(name, model, document) for name in names if name in figures]


def _on_other_models(rankings: list[Ranking], document: Document) -> list[str]:
    """Gives a line to each model that the sections on the subject leave out, with the best first."""
    order = [standing.model for standing in document.leaderboard or []] or list(document.models)
    others = [model for model in order if model not in (document.baseline, subject_of(document))]
    if len(document.models) > MOST_LISTED:
        return [f"The other {len(others)} are in the table of models."]
    tested = [figure.name for figure in tested_figures(document, document.baseline)]
    names = [name for name in dict.fromkeys([*tested, *document.headlines]) if not document.meaning(name).relative]
    by_skew = {(ranking.benchmark, ranking.attribute): ranking for ranking in rankings}
    lines = []
    for model in others:
        figures = document.figures_of(model)
        lost = {loss.name for loss in significant_losses(document, model)} - set(tested)  # they have their own section
        phrases = []
        for figure in (figures[name] for name in names if name in figures and name not in lost):
            phrase = figure_sentences.in_brief(figure.name, model, document)
            ranking = by_skew.get((figure.benchmark, str(figure.slice)))
            if ranking and (lowest := share_sentences.lowest_in_brief(ranking, model, document)):
                phrase += f", and {lowest}"
            phrases.append(phrase)
        if phrases:
            lines.append(f"{model}: {'; '.join(phrases)}.")
    return lines


def _on_losses(document: Document) -> list[str]:
    """One candidate's losses get a line each. Of several, each gets one line."""
    _, *candidates = document.models
    lines = []
    for model in candidates:
        losses = significant_losses(document, model)
        if len(candidates) == 1:
            lines += [figure_sentences.of_change(loss.name, model, document) for loss in losses]
        elif losses:
            phrases = [marked(figure_sentences.loss_in_brief(loss, document), loss.estimated) for loss in losses]
            lines.append(f"{model}: {'; '.join(phrases)}.")
    if candidates and not lines and not document.worse_on_index:
        return [f"None is shown, against {document.baseline}.", *_on_uncompared(document)]
    return lines + _on_uncompared(document)


def _on_uncompared(document: Document) -> list[str]:
    """Where a change has no interval, a loss could not have been shown."""
    _, *candidates = document.models
    lines = []
    for model in candidates:
        changes = document.changes_of(model)
        names = [name for name in document.headlines if name not in changes or changes[name].low is None]
        if names:
            figures = listed([in_words(name, document) for name in names])
            lines.append(f"For {model}, there is too little data to compare {figures}.")
    return lines


def _on_index(document: Document) -> list[str]:
    """A sweep's promotion is judged against the current champion, which is not among the sweep's own models."""
    baseline, *others = document.models
    if not has_index(document, baseline):
        return []
    promotion = document.promotion
    if promotion and promotion.candidate and promotion.reindex:
        return [decisions.REINDEX]
    if promotion and promotion.candidate:
        return [] if promotion.outcome == "unchanged" else [_INDEX_STAYS]
    candidates = [model for model in others if has_index(document, model)]
    rebuilt = [model for model in candidates if needs_new_index(document, model)]
    kept = [model for model in candidates if model not in rebuilt]
    if len(others) == 1 and candidates:
        return [decisions.REINDEX if rebuilt else _INDEX_STAYS]
    lines = []
    if rebuilt:
        lines.append(f"The baseline's index of images must be rebuilt for {_some_of(rebuilt, others)}.")
    if kept:
        lines.append(f"The baseline's index of images stays valid for {_some_of(kept, others)}.")
    return lines


def _some_of(models: list[str], everyone: list[str]) -> str:
    return "all the other models" if models == everyone else listed(models)


def _on_data(rankings: list[Ranking], document: Document) -> list[str]:
    lines = share_sentences.what_was_searched(document)
    for ranking in rankings:
        lines += share_sentences.on_uncounted(ranking, document)
    if scope := scope_sentence(document):
        lines.append(scope)
    return lines
