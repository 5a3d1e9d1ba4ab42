"""What a model has been fitted or selected on, and so may not be judged on."""

from dataclasses import dataclass

from unskew.files import digest_of


@dataclass(frozen=True)
class Exposure:
    images: frozenset[str] = frozenset()
    """Content hashes."""
    concepts: frozenset[str] = frozenset()
    prompts: frozenset[str] = frozenset()
    """Kept beside the concepts, because another file may list the same prompt under another concept."""

    def __or__(self, other: "Exposure") -> "Exposure":
        return Exposure(self.images | other.images, self.concepts | other.concepts, self.prompts | other.prompts)

    @property
    def hash(self) -> str:
        return digest_of(sorted(self.images), sorted(self.concepts), sorted(self.prompts))
