"""The items that one tower has yet to encode."""

from dataclasses import dataclass, field

from unskew.engine.worker import Stream


@dataclass
class Backlog:
    stream: Stream
    labels: dict[str, None] = field(default_factory=dict)
    """The labels of the models that share the tower, in order."""
    items: dict[str, str] = field(default_factory=dict)
    """Each item, by the key of its content. It is removed as it reaches the cache."""

    @property
    def unit(self) -> str:
        return {"image": "images", "question": "images", "reply": "replies"}.get(self.stream.kind, "texts")

    @property
    def counter(self) -> str:
        return "replies_written" if self.unit == "replies" else f"{self.unit}_encoded"

    @property
    def about(self) -> dict[str, str]:
        return {"model": next(iter(self.labels)), "kind": self.unit, "origin": self.stream.origin}

    @property
    def operations(self) -> float:
        return len(self.items) * self.stream.operations
