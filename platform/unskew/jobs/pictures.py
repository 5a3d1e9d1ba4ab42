"""`--pictures`: whether a job can have the page of top images, and which images that page may show."""

from collections import Counter
from collections.abc import Sequence

import pyarrow.compute as pc

from unskew.benchmarks.ranking import Ranking
from unskew.benchmarks.ranking.details import IDS_IN_RESULT, each_query
from unskew.benchmarks.ranking.evaluation import RankingEvaluation
from unskew.benchmarks.ranking.pages.evaluation import PagesEvaluation
from unskew.compute import Compute, ImageFile
from unskew.data.images.content import file_of
from unskew.engine.engine import Engine
from unskew.errors import InputError
from unskew.jobs.audit import Audit
from unskew.jobs.planning.indexes import MOST_TRIED
from unskew.jobs.planning.plan import Plan
from unskew.jobs.spec.job import Job
from unskew.report.models import in_focus
from unskew.report.pictures import ShownRanking
from unskew.result import Document, Query
from unskew.storage.paths import Place

Ranked = RankingEvaluation | PagesEvaluation


def require_local_page(job: Job, folder: Place | None, *, on_cluster: bool) -> None:
    """Refuses a job whose page would be written anywhere but on the user's own machine. `folder` is the run's."""
    if not job.pictures:
        return
    rule = "--pictures writes a page with images of people, which must stay on this machine"
    if on_cluster:
        raise InputError(
            f"{rule}, and this job is for a cluster; leave `pictures` out, or run the job here with --runner local"
        )
    if folder is not None and folder.is_remote:
        raise InputError(f"{rule}, and the run would go to {folder}; give --out a local folder")


def require_ranking(job: Job) -> None:
    """A promotion may name no benchmarks, and then has them only once it is planned."""
    if job.pictures and job.benchmarks and not any(isinstance(benchmark, Ranking) for benchmark in job.benchmarks):
        names = ", ".join(benchmark.id for benchmark in job.benchmarks)
        raise InputError(
            f"--pictures shows the top images of the `ranking` benchmark, and this job runs only {names}; "
            "add --benchmark ranking, or leave --pictures out"
        )


def require_images_to_show(plan: Plan) -> None:
    """Refuses a job whose page would hold only placeholders. It looks for a sample of each ranking's images."""
    if not plan.job.pictures:
        return
    require_ranking(plan.job)
    rankings = _rankings(plan)
    if any(map(_has_images, rankings)):
        return
    paths = [file.path for ranking in rankings for file in _some_files(ranking) if file.path]
    example = f", such as {paths[0]}" if paths else ""
    advice = "give --images the folder at which their ids start"
    if plan.job.kind == "promote":
        advice = "set the ranking's `images` in a --policy file, or compare the versions with `unskew audit --images`"
    raise InputError(f"--pictures needs the image files, and none was found{example}; {advice}")


def rankings_to_show(plan: Plan, audit: Audit, document: Document, engine: Engine) -> list[ShownRanking]:
    """It reads the audit's details, since the document may have no room for the queries of every model."""
    focus = in_focus(document)
    models = [model for model in audit.models if model.label in focus]
    shown = []
    for ranking in _rankings(plan):
        name = ranking.benchmark.id
        details = audit.details[name]
        queries = []
        for model in models:
            of_model = each_query(name, details.filter(pc.equal(details["model"], model.label)))
            if isinstance(ranking, PagesEvaluation) and ranking.is_estimated:
                of_model = _with_safe_tops(of_model, ranking, engine.compute(model))
            queries += of_model
        ids = list({image for query in queries for image in query.top})
        attributes = list(ranking.settings["k"])
        shown.append(ShownRanking(name, ranking.items.data, attributes, queries, _paths(ranking, ids)))
    return shown


def _with_safe_tops(queries: Sequence[Query], ranking: PagesEvaluation, compute: Compute) -> list[Query]:
    """Gives estimated queries some top images, chosen so that their shares tell no single image's estimate.

    Results that are all of one estimated group show no image. Others show at most their first half, since two whole
    lists that differed in one image would give its estimate away.
    """
    depth = min(ranking.depth // 2, IDS_IN_RESULT)
    pages = ranking.pages(compute)[:, :depth]
    tops = {text: ranking.search.pool.ids(page[page >= 0]) for text, page in zip(ranking.texts, pages, strict=True)}
    for query in queries:
        if any(group.share == 1 for group in query.groups):
            tops[query.prompt] = []
    return [query.model_copy(update={"top": tops[query.prompt]}) for query in queries]


def _rankings(plan: Plan) -> list[Ranked]:
    """Leaves out the check on the user's index, which the job did not ask for."""
    return [part for part in plan.evaluations if isinstance(part, Ranked) and not part.benchmark.only_refuses]


def _some_files(ranking: Ranked) -> Sequence[ImageFile]:
    if isinstance(ranking, PagesEvaluation):
        return ranking.search.pool.files(ranking.search.shuffled[:MOST_TRIED])
    return ranking.images.files[:MOST_TRIED]


def _has_images(ranking: Ranked) -> bool:
    places = [Place(file_of(file.path)) for file in _some_files(ranking) if file.path]
    return any(place.is_absolute and place.exists() for place in places)


def _paths(ranking: Ranked, ids: Sequence[str]) -> dict[str, str]:
    """An id that two images share gets no path, since the page might show the wrong one."""
    if isinstance(ranking, PagesEvaluation):
        pool = ranking.search.pool
        files = pool.files(pool.rows_of(ids))
    else:
        files = ranking.images.files
    uses = Counter(file.id for file in files)
    return {file.id: file.path for file in files if uses[file.id] == 1}
