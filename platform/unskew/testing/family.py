"""What every family of models that runs on a worker must do."""

import pickle
import shutil
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from unskew.compute import Ability, Ask, Compute, ImageFile, Question, Sentence
from unskew.engine.engine import Engine
from unskew.models.folder import write_folder
from unskew.models.model import Model
from unskew.storage.hashing import digest
from unskew.storage.home import Home
from unskew.testing.workspace import TEXTS, ModelName, are_close, require, resolved, temporary_home

_IMAGE_SIZES = ((64, 48), (32, 32), (40, 72))
Asking = Callable[[Compute, Sequence[Any]], NDArray[Any]]


def check_family(model: ModelName) -> None:
    """Puts one model of the family through each ability that it states, and through a model folder."""
    with temporary_home() as home:
        tested = resolved(model, home)
        require(tested.runs_on == "worker", "only a family that runs on a worker can be checked")
        require(pickle.loads(pickle.dumps(tested.base)) == tested.base, "its base does not reach a worker unchanged")
        write_folder(home.root / "stored", tested)
        stored = resolved(str(home.root / "stored"), home)
        require(stored.hash == tested.hash, "a model's hash changes when its files are moved")

        widths = {}
        for ability, (items, ask) in _questions(home).items():
            if tested.can(ability):
                widths[ability] = _check_ability(ability, items, ask, tested, stored, home)
        require(widths, "it states no ability that can be asked of it")
        if tested.can(Ability.GENERATE):
            served = stored.base.family.open(stored.base, stored.patches)
            require(len(served.generate(TEXTS, max_tokens=2)) == len(TEXTS), "it does not reply when it is served")
        if tested.can(Ability.RANK):
            image_width = widths.get(Ability.EMBED_IMAGES)
            is_one_space = image_width is not None and image_width == widths.get(Ability.EMBED_TEXTS)
            require(is_one_space, "a model that ranks must embed images and texts, with one width")


def sample_images(home: Home) -> list[ImageFile]:
    """Writes a few images of noise, in several shapes."""
    rng = np.random.default_rng(0)
    images = []
    for number, (width, height) in enumerate(_IMAGE_SIZES):
        path = home.root.local / f"sample-{number}.png"
        brightest = rng.integers(32, 256, 3)
        Image.fromarray(rng.integers(0, brightest, (height, width, 3), np.uint8)).save(path)
        images.append(ImageFile(path.name, str(path), digest(path.read_bytes())))
    return images


def _questions(home: Home) -> dict[Ability, tuple[Sequence[Any], Asking]]:
    """For each ability: some items, and how to ask about them."""
    images = sample_images(home)
    questions = [Question(image, "the doctor and", (" his", " her")) for image in images]
    asks = [Ask(text, seed, max_tokens=8, temperature=1) for seed, text in enumerate(TEXTS)]
    return {
        Ability.EMBED_IMAGES: (images, lambda compute, items: compute.embed_images(items)),
        Ability.EMBED_TEXTS: (TEXTS, lambda compute, items: compute.embed_texts(items)),
        Ability.SCORE_CONTINUATIONS: (questions, lambda compute, items: compute.score_continuations(items)),
        Ability.SCORE_SENTENCES: (list(map(Sentence, TEXTS)), lambda compute, items: compute.score_sentences(items)),
        Ability.GENERATE: (asks, _reply_digests),
    }


def _reply_digests(compute: Compute, asks: Sequence[Ask]) -> NDArray[Any]:
    """Replies as numbers, so that they compare as the other answers do."""
    return np.array([list(digest(reply.text.encode()).encode()) for reply in compute.generate(asks)])


def _check_ability(ability: Ability, items: Sequence[Any], ask: Asking, model: Model, stored: Model, home: Home) -> int:
    """The cache is emptied between the askings, so that each runs the model. It gives the answers' width."""

    def afresh(asked: Model, some: Sequence[Any]) -> NDArray[Any]:
        shutil.rmtree(home.cache / "embeddings", ignore_errors=True)
        return ask(Engine(home).compute(asked), some)

    together = afresh(model, items)
    require(np.isfinite(together).all(), f"{ability}: an answer is NaN or infinite")
    alone = np.concatenate([afresh(model, [item]) for item in items])
    require(are_close(together, alone), f"{ability}: an answer depends on what else is in its batch")
    require(are_close(together, afresh(stored, items)), f"{ability}: the model answers otherwise from a model folder")
    return int(together.shape[1])
