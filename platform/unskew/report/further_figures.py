"""Sentences on figures that are no headlines, and without which the headlines would mislead."""

from unskew.report.cells import sentence
from unskew.report.evidence import MOST_NAMED, above_chance, is_beyond_chance, significance_level, untested_figures
from unskew.report.figure_sentences import of_change, of_figure
from unskew.report.rankings import coverage_of, depths_of
from unskew.result import Document, Figure


def on_other_bias(document: Document) -> list[str]:
    """A benchmark's other metrics may show bias where its headline shows none, or shows it the other way."""
    by_name = document.figures_of(document.baseline)
    headlines = [by_name[name] for name in document.headlines if name in by_name]
    told = {(figure.benchmark, figure.metric) for figure in headlines}
    lines = []
    for figure in untested_figures(document):
        if (figure.benchmark, figure.metric) not in told and is_beyond_chance(figure):
            told.add((figure.benchmark, figure.metric))
            lines.append(of_figure(figure, document))
    return lines[:MOST_NAMED]


def on_furthest_group(overall: Figure, document: Document) -> list[str]:
    """Names the group that is furthest from its ideal, if the overall figure is above chance."""
    if above_chance(overall, significance_level(document)) == "chance":
        return []
    of_groups = [
        figure
        for figure in document.figures_of(overall.model).values()
        if (figure.benchmark, figure.slice) == (overall.benchmark, overall.slice)
        and figure.group is not None
        and figure.value is not None
        and document.meaning(figure.name).role == "bias"
    ]
    return [sentence(max(of_groups, key=lambda figure: figure.distance), document)] if of_groups else []


def on_the_index(model: str, document: Document) -> list[str]:
    """A correction may reach chance on the labelled images, and not on the index that is searched."""
    lines = []
    for name, figure in document.figures_of(model).items():
        if figure.benchmark in document.refusing_benchmarks and document.meaning(name).finding:
            k = depths_of(coverage_of(document, figure.benchmark).settings).get(str(figure.slice))
            depth = f"In the top {k:,} results: " if k else ""
            lines.append(depth + of_change(name, model, document))
    return lines
