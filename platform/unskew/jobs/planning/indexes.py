"""Joining a job's data to its models' indexes, and checking that each index is of its model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from unskew.benchmarks.base import Evaluation
from unskew.benchmarks.ranking import Ranking
from unskew.benchmarks.ranking.pages.evaluation import SearchEvaluation
from unskew.benchmarks.ranking.pages.search import Search
from unskew.compute import Ability, ImageFile, Needs
from unskew.data.catalog import Catalog
from unskew.data.images.content import file_of, read_image
from unskew.data.index.index import Index
from unskew.data.index.opening import open_index
from unskew.data.search_pool import SearchPool
from unskew.engine.engine import Engine
from unskew.errors import InputError
from unskew.methods.base import Method, Recipe
from unskew.models.model import Model
from unskew.models.patches.kinds import tower_patches
from unskew.storage.hashing import digest
from unskew.storage.paths import Place

CHECKED = 8
"""So many images are encoded, to see that an index is of its model."""
MOST_TRIED = 400
"""So many images are looked for, to find those."""
LEAST_COSINE = 0.95
"""Another way of resizing, or half precision, leaves an image's vector closer than this."""

Part = Recipe | Evaluation


def require_fitting_models(models: Sequence[Model], methods: Sequence[Method]) -> None:
    """An index holds what one image tower gave, and cannot stand for another."""
    first_by_index: dict[str, Model] = {}
    for model in models:
        if model.index is None or model.can(Ability.REPLAY):
            continue
        if not model.can(Ability.RANK):
            raise InputError(f"{model.label} {model.description}, and takes no index")
        first = first_by_index.setdefault(model.index.key, model)
        if _image_tower(first) != _image_tower(model):
            raise InputError(
                f"{first.label} and {model.label} embed images differently, so they cannot share {model.index.ref}; "
                "give each its own `index` in a job file"
            )
        if changing := [method.id for method in methods if "image" in method.towers]:
            raise InputError(f"{changing[0]} changes how images are embedded, so it cannot work from an index")


def absent_images(
    models: Sequence[Model], catalog: Catalog, evaluations: Sequence[Evaluation], *, judges_index: bool
) -> dict[str, str]:
    """Says by path which images of a data set that lies in an index have no vector there.

    An index that nothing lies in is a mistake, unless the job `judges_index` beside its data.
    """
    whole_pools = [part.search.pool for part in evaluations if isinstance(part, SearchEvaluation)]
    whole_pools = [pool for pool in whole_pools if pool.images is None]
    for model in models:
        if whole_pools and model.index is None and not model.can(Ability.REPLAY):
            raise InputError(f"the pool is {whole_pools[0]}, and {model.label} has no index of those images")
    if catalog.offered_index:
        _require_one_width(open_index(catalog.offered_index), open_index(catalog.indexes[0]))
        whole_pools = [pool for pool in whole_pools if pool.collection.index is None]

    absent: dict[str, str] = {}
    for index in {model.index.ref: model.index.open() for model in models if model.index}.values():
        for pool in whole_pools:
            _require_all_ids(index, pool)
        joined = [data for data in catalog.listings if catalog.lies_in(data, index)]
        if not joined and not whole_pools and not judges_index and catalog.listings:
            raise catalog.no_id_in_common(next(iter(catalog.listings)), index)
        for data in joined:
            rows = catalog.listing(data).rows
            lacking = rows.filter(index.rows_of(rows["id"].combine_chunks()) < 0)
            absent |= dict.fromkeys(lacking["path"].to_pylist(), f"no vector in {index.ref}")
    return absent


def check_indexes(models: Sequence[Model], parts: Sequence[Part], engine: Engine) -> list[str]:
    """Refuses an index of another width, or one that another model made. It gives a note on each."""
    for part in parts:
        if isinstance(part, SearchEvaluation) and isinstance(part.benchmark, Ranking) and part.benchmark.images:
            _require_images_in_folder(part.search)
    notes = []
    texts = [text for part in parts for text in part.needs.texts]
    by_index = {model.index.ref: model for model in reversed(models) if model.index and model.can(Ability.RANK)}
    for model in by_index.values():
        assert model.index is not None
        index = model.index.open()
        bare = replace(model, index=None, patches=tower_patches(model.patches))
        encodes_images = model.runs_on == "worker" and model.can(Ability.EMBED_IMAGES)
        samples = list(_images_at_hand(index, parts)) if encodes_images else []
        rejected = engine.prefetch([(bare, Needs([image for images in samples for image in images], texts))])
        compute = engine.compute(bare)
        if texts and (width := compute.embed_texts(texts[:1]).shape[1]) != index.width:
            raise InputError(f"{index.ref} has vectors of {index.width} dimensions, and {model.label} gives {width}")

        cosines: list[float] = []
        for images in samples:
            if usable := [image for image in images if image.path not in rejected]:
                cosines += _compared(index, usable, compute.embed_images(usable), model.label)
        if cosines:
            notes.append(
                f"{index.ref} matches {model.label} on {len(cosines)} images (cosine {np.median(cosines):.4f})."
            )
        else:
            notes.append(
                f"None of the images of {index.ref} could be opened, so it was not checked that {model.label} made it."
            )
    return notes


def _image_tower(model: Model) -> str:
    return replace(model, patches=tower_patches(model.patches)).tower_hash("image")


def _require_one_width(offered: Index, audited: Index) -> None:
    if offered.width != audited.width:
        raise InputError(
            f"{offered.ref} has vectors of {offered.width} dimensions, and the models give {audited.width}"
        )


def _require_all_ids(index: Index, pool: SearchPool) -> None:
    if index.key != pool.collection.key and (missing := int((index.rows_of(pool.collection.ids) < 0).sum())):
        raise InputError(f"{index.ref} lacks {missing} of the images of {pool}; list those that both have as --data")


def _images_at_hand(index: Index, parts: Sequence[Part]) -> Iterator[list[ImageFile]]:
    """Yields a few images of each data set, since two data sets may use one id for different images."""
    checked: set[str] = set()
    for part in parts:
        if isinstance(part, SearchEvaluation):
            if part.search.pool.collection.index:
                continue
            candidates = part.search.pool.files(part.search.shuffled[:MOST_TRIED])
            source = part.search.pool.name
        else:
            candidates = list(part.needs.images[:MOST_TRIED])
            source = part.items.data if isinstance(part, Evaluation) else "".join(c.data for c in part.coverage[:1])
        if source in checked or not candidates:
            continue
        checked.add(source)
        in_index = index.rows_of([image.id for image in candidates]) >= 0
        yield _readable([image for image, is_there in zip(candidates, in_index, strict=True) if is_there])


def _require_images_in_folder(search: Search) -> None:
    """With a wrong folder, no index would be checked, and the page of labels would show nothing."""
    paths = [image.path for image in search.pool.files(search.shuffled[:MOST_TRIED]) if image.path]
    if paths and not any(Place(file_of(path)).exists() for path in paths):
        raise InputError(
            f"{search.pool.folder} has none of the images of {search.pool} that were looked for, such as {paths[0]}; "
            "--images should be the folder that the ids are relative to"
        )


def _readable(candidates: Sequence[ImageFile]) -> list[ImageFile]:
    """The first few that can be read, each with the hash of its content."""
    found: list[ImageFile] = []
    for image in candidates:
        if len(found) < CHECKED and Place(file_of(image.path)).is_absolute:
            try:
                found.append(image._replace(hash=digest(read_image(image.path))))
            except InputError:
                continue
    return found


def _compared(index: Index, images: Sequence[ImageFile], encoded: np.ndarray, label: str) -> list[float]:
    """Gives each image's cosine with its stored vector. Most must be close to it, and closer than to any other's."""
    if encoded.shape[1] != index.width:
        raise InputError(f"{index.ref} has vectors of {index.width} dimensions, and {label} gives {encoded.shape[1]}")
    cosines = encoded @ index.vectors(index.rows_of([image.id for image in images])).T
    matching = np.diag(cosines)
    is_nearest = matching >= cosines.max(axis=1) - 1e-4
    if np.median(matching) < LEAST_COSINE or is_nearest.mean() <= 0.5:
        worst = images[int(matching.argmin())].id
        raise InputError(
            f"{index.ref} was not made by {label} from these images: {worst} has a cosine of {matching.min():.3f} "
            "with its vector there; name the model that made it, and check the order of its ids"
        )
    return list(map(float, matching))
