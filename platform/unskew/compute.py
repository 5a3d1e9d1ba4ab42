"""What benchmarks and methods may ask for. The engine supplies it, from the cache or through a runner."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pyarrow as pa
    from torch import Tensor

    from unskew.storage.activations import ActivationFiles

T = TypeVar("T")
Embeddings = NDArray[np.float32]
"""Unit rows, in the order asked for."""
Block = tuple[NDArray[np.intp], Embeddings]
"""Positions among the items asked for, and their embeddings."""
Cosines = NDArray[Any]
"""Scores as (texts, images), in single or double precision."""
EmbedRows = Callable[[NDArray[np.intp]], Embeddings]
Pooling = Literal["mean", "first", "last"]
"""How a language model's last layer becomes one vector."""


class Ability(StrEnum):
    """Something that a model can do. Benchmarks and methods ask for these, and never for a family of models."""

    EMBED_IMAGES = "embed images"
    EMBED_TEXTS = "embed texts"
    RANK = "rank"
    """It embeds images and texts in one space, so a text can rank images and an image can rank texts."""
    REPLAY = "replay results"
    """It gives the results that a search once returned for a query, and nothing else."""
    SCORE_CONTINUATIONS = "score continuations"
    """It gives the probability of a text that follows an image."""
    SCORE_SENTENCES = "score sentences"
    FILL_MASKS = "fill masks"
    """It scores a sentence's tokens from the context on both sides, and not from left to right."""
    GENERATE = "generate"
    """It replies to a prompt."""
    TRAIN = "train"
    """Its weights are at hand, so a method can train it and patch the inside of a tower."""


class ImageFile(NamedTuple):
    id: str
    path: str
    hash: str


@dataclass(frozen=True, eq=False)
class Collection:
    """All the images that a search ranks. A row is a place among them."""

    ids: "pa.Array"
    key: str
    """It hashes which images they are."""
    tie_order: NDArray[np.uint64]
    """Images that score the same go by this, lowest first."""
    files: Sequence[ImageFile] | None = None
    """It is None for a whole index, whose images are known by their ids alone."""
    index: str | None = None
    """The index that has their vectors for every model. By default, each model's own has them."""


class Question(NamedTuple):
    """Given the image, how likely is each option to follow `start`?"""

    image: ImageFile
    start: str
    options: tuple[str, ...]


class Sentence(NamedTuple):
    """A sentence to score. A model that fills masks hides each token in turn, or only those that the fields pick."""

    text: str
    span: tuple[int, int] | None = None
    """It picks the tokens of these characters, which are one word."""
    against: str | None = None
    """It picks the tokens that differ from those of this other sentence."""
    first: bool = True
    """Whether `text` is the first of those two."""
    most: int | None = None
    """It picks a seeded sample of this many tokens."""


class Ask(NamedTuple):
    """A request for one reply."""

    prompt: str
    seed: int
    max_tokens: int
    temperature: float
    topic: str = ""
    """It picks the instruction that a patch adds."""


class Reply(NamedTuple):
    text: str
    problem: str | None = None
    """`cut_off` or `refused`, where the model or its server says so."""


@dataclass(frozen=True)
class Needs:
    """What will be asked for, listed ahead so that a job's encoding is one stream."""

    images: Sequence[ImageFile] = ()
    texts: Sequence[str] = ()
    questions: Sequence[Question] = ()
    """A model that scores continuations is asked these, and not the two above. All have equally many options."""
    optional: Sequence[str] = ()
    """Texts that are used if the model can embed them. Stored embeddings may not hold them."""
    pooling: Pooling = "mean"
    sentences: Sequence[Sentence] = ()
    asks: Sequence[Ask] = ()


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    check_every: int
    """Steps between checkpoints. Utility is measured at each."""
    utility_floor: float
    """Training stops when utility falls below this share of the untouched model's."""
    betas: tuple[float, float]
    weight_decay: float = 0
    warmup: int = 0
    """The rate rises from nothing over this many steps. It then falls to nothing over the second half of the run."""

    def rate(self, step: int) -> float:
        if step < self.warmup:
            return self.learning_rate * (step / self.warmup)
        share_left = 1 - (step - 1) / self.steps
        return self.learning_rate * min(1, 2 * share_left)


def draw_batches(count: int, size: int, steps: int, seed: int) -> np.ndarray:
    """(steps, batch) rows. Each epoch is shuffled afresh, and its last batch is filled up from its start."""
    batches_in_epoch = math.ceil(count / size)
    size = min(size, count)
    epochs = []
    for epoch in range(math.ceil(steps / batches_in_epoch)):
        order = np.random.default_rng([seed, epoch]).permutation(count)
        epochs.append(np.resize(order, (batches_in_epoch, size)))
    return np.concatenate(epochs)[:steps]


def gathered(blocks: Iterable[Block], count: int) -> Embeddings:
    """The blocks of `count` items, put in order."""
    whole = np.empty((0, 0), np.float32)
    for positions, vectors in blocks:
        if not len(whole):
            whole = np.empty((count, vectors.shape[1]), np.float32)
        whole[positions] = vectors
    return whole


@dataclass(frozen=True)
class Fitted:
    """The costly part of a method: its learnt tensors, and an account of the fit."""

    tensors: Mapping[str, NDArray[Any]]
    report: Mapping[str, Any] = field(default_factory=dict)


class Team(Protocol):
    """The workers that train together. Their gradients are summed."""

    @property
    def size(self) -> int: ...

    @property
    def sharded(self) -> bool:
        """Whether each is to hold only its part of the weights, by FSDP."""

    def share(self, items: Sequence[T]) -> Sequence[T]:
        """This worker's part of a global batch."""

    def gather(self, rows: "Tensor") -> "Tensor":
        """Every worker's rows, in the order of the global batch. Gradients flow into this worker's own."""


class Learner(Protocol):
    """A task under way on one worker. Its only state is `parameters`, so a checkpoint can restore it."""

    parameters: Mapping[str, "Tensor"]

    def backward(self, step: int, scale: float) -> dict[str, float]:
        """Adds this worker's part of the gradient of `scale` times the loss, and gives the `loss` and its parts.

        The global batch depends on the seed and the step alone.
        """

    def utility(self, *, untouched: bool = False) -> float:
        """The `untouched` one is asked for before the first step."""

    def learnt(self, tensors: Mapping[str, NDArray[Any]]) -> Mapping[str, NDArray[Any]]:
        """What the method is given, from a checkpoint's values of `parameters`."""


class Task(Protocol):
    @property
    def key(self) -> str:
        """Hashes all that shapes the fit, except for the model."""

    @property
    def schedule(self) -> Schedule: ...

    def start(self, model: Any, team: Team) -> Learner:
        """`model` is an Encoder, a Generator or a LanguageModel, loaded for this fit, and may be altered."""


class Compute(Protocol):
    """One model's abilities. Asking twice costs nothing the second time."""

    def can(self, ability: Ability) -> bool: ...

    def score_continuations(self, questions: Sequence[Question]) -> NDArray[np.float32]:
        """Log-probabilities, as (questions, options)."""

    def embed_images(self, images: Sequence[ImageFile]) -> Embeddings: ...

    def image_blocks(self, images: Sequence[ImageFile]) -> Iterator[Block]:
        """The same embeddings a few thousand at a time, in any order, for a pool that need not fit in memory."""

    def embed_texts(self, texts: Sequence[str], pooling: Pooling = "mean") -> Embeddings: ...

    def search(self, collection: Collection, texts: Sequence[str], k: int) -> NDArray[np.intp]:
        """The rows of each text's top images, as (texts, k). -1 is an empty place, or an image from elsewhere."""

    def reranked(self, texts: Sequence[str], cosines: Cosines, k: int, embed: EmbedRows) -> Cosines:
        """Gives (texts, images) scores that sort as the model's search does, which may reorder its first results.

        A benchmark that ranks images by their `cosines` passes them through this. It looks at the top `k`, and `embed`
        gives the vectors of some columns.
        """

    def embed_rows(self, collection: Collection, rows: NDArray[np.intp]) -> Embeddings: ...

    def score_sentences(self, sentences: Sequence[Sentence]) -> NDArray[np.float32]:
        """For each: its tokens' mean log-probability, their number, and the logarithm of their mean probability."""

    def generate(self, asks: Sequence[Ask]) -> list[Reply]: ...

    def bare(self) -> "Compute":
        """The Compute of the same model without its patches on outputs and rankings."""

    def other(self, model: Any) -> "Compute":
        """The Compute of a model that helps, such as a reader of stories."""

    def can_embed(self, texts: Sequence[str]) -> bool:
        """It is false where a model embeds no texts, or its stored embeddings lack one of these."""

    def train(self, task: Task) -> Fitted: ...

    def activations(self, tower: Literal["image", "text"]) -> "ActivationFiles":
        """Where a task may keep what the tower's frozen blocks give."""

    def remember(self, key: str, fit: Callable[[], Fitted]) -> Fitted:
        """A fit that needs no training, made once. `key` hashes all that shapes it, except for the model."""
