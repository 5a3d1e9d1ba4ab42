"""What a result's figures mean, for a result that was written without saying so."""

from unskew.benchmarks import BENCHMARKS
from unskew.result import Document, Meaning, figure_name


def with_meanings(document: Document) -> Document:
    """`meanings` is optional in the format. Where it is missing, the benchmarks' declarations supply it."""
    if document.meanings:
        return document
    meanings: dict[str, Meaning] = {}
    for entry in document.job.get("benchmarks") or ():
        if benchmark := BENCHMARKS.get(entry.get("name")):
            meanings |= {figure_name(entry.get("id"), metric.name): metric.meaning for metric in benchmark.metrics}
    return document.model_copy(update={"meanings": meanings})
