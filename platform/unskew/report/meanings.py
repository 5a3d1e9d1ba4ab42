"""What a result's figures mean, for a result that was written without saying so."""

from unskew.benchmarks import BENCHMARKS
from unskew.result import Document, figure_name


def with_meanings(document: Document) -> Document:
    """`meanings` is optional in the format. Where it is missing, the built-in benchmarks supply it."""
    if document.meanings:
        return document
    kinds = {entry.get("id"): BENCHMARKS.get(entry.get("name")) for entry in document.job.get("benchmarks") or ()}
    meanings = {
        figure_name(benchmark, metric.name): metric.meaning
        for benchmark, kind in kinds.items()
        for metric in (kind.metrics if kind else ())
    }
    return document.model_copy(update={"meanings": meanings})
