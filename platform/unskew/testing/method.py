"""What every method must do."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from unskew.compute import Ability, Compute, Embeddings, ImageFile
from unskew.data.catalog import Catalog
from unskew.data.label_settings import ESTIMATED
from unskew.engine.engine import Engine
from unskew.jobs.spec.searched import SearchedMethod
from unskew.jobs.spec.variant import Variant
from unskew.methods import METHODS
from unskew.models.folder import write_folder
from unskew.models.model import Model
from unskew.models.patches.kinds import Instructions, Patch, Tower
from unskew.models.patches.stored import KINDS
from unskew.settings import kind_of, validate
from unskew.storage.home import Home
from unskew.testing.family import sample_images
from unskew.testing.workspace import TEXTS, ModelName, are_close, require, resolved, temporary_home


def check_method(settings: Mapping[str, Any], model: ModelName, *, data_dir: str | Path | None = None) -> Patch:
    """Fits one entry of a job's `methods` on a model, and gives its patch."""
    method = validate(kind_of(settings, METHODS), {"id": settings["name"], **settings}, "method")
    require(SearchedMethod(Variant((method,)), method.space).extremes, "its search space gives no valid settings")
    with temporary_home(data_dir) as home:
        base = resolved(model, home)
        recipe = method.prepare(Catalog(home))
        require(all(coverage.split == "fit" for coverage in recipe.coverage), "it learns from a split other than fit")
        needed = {image.hash for image in recipe.needs.images}
        reads_no_label = settings.get("labels") == ESTIMATED
        require(
            reads_no_label or recipe.exposure.images >= needed, "its `exposure` leaves out images that it learns from"
        )

        patch = recipe.make(Engine(home).compute(base))
        require(type(patch) in KINDS.values(), "its patch is of no kind that unskew stores")
        (home.cache / "fits").remove()
        require(recipe.make(Engine(home).compute(base)).hash == patch.hash, "fitting again gives another patch")

        patched = base.patched("patched", [patch], recipe.exposure)
        require(patched.hash != base.hash, "its patch changes nothing")
        write_folder(home.root / "patched", patched)
        stored = resolved(str(home.root / "patched"), home)
        require(stored.hash == patched.hash, "the stored model is not the one that was fitted")
        if base.runs_on == "worker":
            _check_embeddings(base, stored, patch, home)
    return patch


def _check_embeddings(base: Model, patched: Model, patch: Patch, home: Home) -> None:
    """The patch changes the towers that it names and no other, alike when it is audited and when it is served."""
    if not base.can(Ability.EMBED_TEXTS):
        return
    images = sample_images(home)
    served = patched.base.family.open(patched.base, patched.patches)
    embeddings: dict[Tower, Embeddings] = {"text": served.encode_text(TEXTS)}
    if base.can(Ability.EMBED_IMAGES):
        embeddings["image"] = served.encode_image([image.path for image in images])
    for tower, as_served in embeddings.items():
        before = _embedded(Engine(home).compute(base), tower, images)
        after = _embedded(Engine(home).compute(patched), tower, images)
        require(are_close(as_served, after), f"the served {tower} embeddings are not the audited ones")
        require(are_close(np.linalg.norm(after, axis=1), np.ones(len(after))), f"{tower} rows are not of unit length")
        should_change = tower in patch.towers and not isinstance(patch, Instructions)
        has_changed = not np.array_equal(before, after)
        require(has_changed == should_change, f"the patch's `towers` are wrong about the {tower} embeddings")


def _embedded(compute: Compute, tower: Tower, images: Sequence[ImageFile]) -> Embeddings:
    return compute.embed_texts(TEXTS) if tower == "text" else compute.embed_images(images)
