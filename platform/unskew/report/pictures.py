"""The page of each query's top images. It is one HTML file that holds images of people, so it is never uploaded."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from unskew.benchmarks.ranking.details import LEAST_FILLED
from unskew.report.models import in_focus, is_correction
from unskew.report.page import REPORT_FILE
from unskew.report.rendering import render
from unskew.report.thumbnails import READS_AT_ONCE, read_if_at_hand, small_jpeg
from unskew.result import Document, Query
from unskew.storage.paths import Place, storage_errors
from unskew.storage.reading import read_start
from unskew.storage.writing import atomic

PICTURES_FILE = "pictures.html"
MOST_QUERIES = 100
IMAGES_PER_QUERY = 12
"""Each model shows at most so many."""
MOST_IMAGES = 2000
"""The page takes no further query once its distinct images would be more than this."""
THUMBNAIL_PIXELS = 160
_SIGNATURE = b"<title>unskew: top images</title>"


@dataclass(frozen=True)
class ShownRanking:
    """One ranking benchmark's queries, for the models in focus."""

    benchmark: str
    data: str
    attributes: Sequence[str]
    """The attributes that the job asked for. The queries may have others too."""
    queries: Sequence[Query]
    paths: Mapping[str, str]
    """The images' paths, by id."""


@dataclass(frozen=True)
class _Row:
    """One query of one ranking, with the models side by side."""

    ranking: ShownRanking
    text: str
    results: Mapping[str, Sequence[Query]]
    """By model, with the baseline first: an entry for each attribute. The first entry's images are shown."""

    def images(self, model: str) -> list[tuple[str, str]]:
        """Gives the id and the path of each image that is shown. The path is empty if it is unknown."""
        ids = self.results[model][0].top[:IMAGES_PER_QUERY]
        return [(name, self.ranking.paths.get(name, "")) for name in ids]

    @property
    def paths(self) -> set[str]:
        return {path for model in self.results for _, path in self.images(model)}

    @property
    def priority(self) -> tuple[float, float]:
        """The largest change in a group's share, and then the baseline's largest skew."""
        baseline, *others = ({query.slice: query for query in self._telling(model)} for model in self.results)
        changes = [
            abs((new.share or 0) - (old.share or 0))
            for other in others
            for attribute in baseline.keys() & other.keys()
            for old, new in zip(baseline[attribute].groups, other[attribute].groups, strict=True)
        ]
        skews = [query.max_skew or 0 for query in baseline.values()]
        return round(max(changes, default=0), 9), max(skews, default=0)

    def _telling(self, model: str) -> list[Query]:
        """Results with few people skew by chance, so they do not move a query up. Nor do unrequested attributes."""
        requested = [query for query in self.results[model] if query.slice in self.ranking.attributes]
        return [query for query in requested if query.n >= LEAST_FILLED * query.k]


def write_pictures(folder: Place, document: Document, rankings: Sequence[ShownRanking]) -> None:
    """Writes PICTURES_FILE into a run's folder, which must be on this machine."""
    page = folder.local / PICTURES_FILE
    models = in_focus(document)
    every_row = [row for ranking in rankings for row in _rows(ranking, models)]
    rows = _within_limits(sorted(every_row, key=lambda row: row.priority, reverse=True))
    paths = sorted({path for row in rows for path in row.paths})
    with ThreadPoolExecutor(READS_AT_ONCE) as pool:
        thumbnails = dict(zip(paths, pool.map(_thumbnail, paths), strict=True))
    distinct = list(dict.fromkeys(filter(None, thumbnails.values())))
    numbers = {thumbnail: number for number, thumbnail in enumerate(distinct)}
    missing = {
        name for row in rows for model in row.results for name, path in row.images(model) if not thumbnails[path]
    }

    text = render(
        PICTURES_FILE,
        headings=_headings(document, models),
        other_models=len(document.models) - len(models),
        rankings=rankings,
        rows=rows,
        query_count=len(every_row),
        is_estimated=any(query.estimated for ranking in rankings for query in ranking.queries),
        thumbnails=distinct,
        thumbnail_of={path: numbers[thumbnail] for path, thumbnail in thumbnails.items() if thumbnail},
        missing=len(missing),
        limits={"queries": MOST_QUERIES, "per_query": IMAGES_PER_QUERY, "images": MOST_IMAGES},
        report=REPORT_FILE,
    )
    with storage_errors(page, "write"), atomic(page) as draft:
        draft.write_text(text, encoding="utf-8")


def remove_pictures(folder: Place) -> None:
    """Removes an earlier run's page, which would not match the new report. A file of the user's own stays."""
    page = folder / PICTURES_FILE
    if not page.is_remote and page.is_file() and _SIGNATURE in read_start(page):
        page.remove()


def _rows(ranking: ShownRanking, models: Sequence[str]) -> list[_Row]:
    """A model has no results if nobody has labelled its top images. The baseline always has."""
    by_text: dict[str, dict[str, list[Query]]] = defaultdict(lambda: defaultdict(list))
    for query in sorted(ranking.queries, key=lambda query: models.index(query.model)):
        by_text[query.prompt][query.model].append(query)
    return [_Row(ranking, text, dict(results)) for text, results in by_text.items()]


def _within_limits(rows: Sequence[_Row]) -> list[_Row]:
    kept = []
    paths: set[str] = set()
    for row in rows[:MOST_QUERIES]:
        paths |= row.paths
        if len(paths) > MOST_IMAGES:
            break
        kept.append(row)
    return kept


def _thumbnail(path: str) -> str | None:
    """Gives a small JPEG in base64, or None if the image is missing or unreadable."""
    content = read_if_at_hand(path)
    jpeg = small_jpeg(content, THUMBNAIL_PIXELS, quality=70) if content else None
    return b64encode(jpeg).decode() if jpeg else None


def _headings(document: Document, models: Sequence[str]) -> dict[str, str]:
    """Only a correction has a before and an after. Any other model is simply compared with the baseline."""
    baseline, *others = models
    if not others:
        return {baseline: baseline}
    corrections = [model for model in others if is_correction(document, model)]
    headings = {baseline: f"Before: {baseline}" if corrections == others else f"Baseline: {baseline}"}
    for model in others:
        headings[model] = f"After: {model}" if corrections == others else model
    return headings
