"""The items that one tower has yet to encode."""

from dataclasses import dataclass, field

from unskew.engine.worker import Stream, tower_for


@dataclass
class Backlog:
    stream: Stream
    labels: dict[str, None] = field(default_factory=dict)
    """The labels of the models that share the tower, in order."""
    items: dict[str, str] = field(default_factory=dict)
    """Each item, by the key of its content. It is removed as it reaches the cache."""

    @property
    def unit(self) -> str:
        """What its items are called in progress lines and estimates."""
        if self.stream.kind == "reply":
            return "replies"
        return "images" if tower_for(self.stream.kind) == "image" else "texts"

    @property
    def counter(self) -> str:
        """The key of a result's `work` that counts its items."""
        return "replies_written" if self.unit == "replies" else f"{self.unit}_encoded"

    @property
    def about(self) -> dict[str, str]:
        """What the cache records of the tower, for `unskew cache`."""
        return {"model": next(iter(self.labels)), "kind": self.unit, "origin": self.stream.origin}

    @property
    def operations(self) -> float:
        return len(self.items) * self.stream.operations
