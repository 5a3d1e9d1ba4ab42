"""What both runners do. They share the cache, the training loop and the study, so each resumes the other's job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

import pyarrow as pa

from unskew.compute import Fitted
from unskew.engine.backlog import Backlog
from unskew.engine.training_run import Training
from unskew.result import Trial

if TYPE_CHECKING:
    from unskew.engine.study import Proposal, Study

RunnerName = Literal["local", "ray"]
OnRows = Callable[[pa.Table, str], None]
"""Takes the rows that an EncoderWorker gave, and that encoder's name as `node/process/device`."""
OnStep = Callable[[int], None]
"""Takes the number of the training step that has just ended."""


class TrialRunner(Protocol):
    """What an engine needs of a runner. It is all that one trial of a sweep gets."""

    def encode(self, backlogs: Sequence[Backlog], on_rows: OnRows) -> None:
        """Encodes the backlogs in blocks, in any order. A row's `stream` is its backlog's place in the list.

        `on_rows` is called in this process, and removes the finished items from their backlogs.
        """

    def train(self, training: Training, on_step: OnStep) -> Fitted:
        """Runs one training to its end. `on_step` is called in this process, and may miss some steps."""


RunTrial = Callable[["Proposal", TrialRunner], Trial]


@dataclass(frozen=True)
class Search:
    """The trials that a sweep still has to run."""

    study: "Study"
    count: int
    run_trial: RunTrial
    """It may be sent to another process."""
    on_start: Callable[[], None]
    on_trial: Callable[[Trial], None]
    """It is called in this process, once the study holds the trial's record."""
    trains: bool
    closed_form: bool
    """Whether every trial only does arithmetic on embeddings."""
    model_bytes: int
    """The size of the largest model's weights."""


class Runner(TrialRunner, Protocol):
    """What a job needs of a runner: all that an engine does, and a sweep's search."""

    @property
    def name(self) -> RunnerName: ...

    def require_room(self, fits: int) -> None:
        """Refuses, before any costly work, resources that could never serve this many training runs."""

    def search(self, search: Search) -> None:
        """A trial that fails stays on record, and the others go on. A store's outage stops the search."""

    def close(self) -> None:
        """Stops and frees whatever it started."""
