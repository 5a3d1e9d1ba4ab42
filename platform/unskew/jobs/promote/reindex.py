"""When a change of model breaks a live index of image embeddings."""

from unskew.compute import Ability
from unskew.models.model import Model

REFUSAL = "its image embeddings differ, so a live index would break; plan to rebuild it, and pass --reindex"


def needs_new_index(old: Model, new: Model) -> bool:
    """A model that writes about images has an image tower too, but nobody keeps its embeddings."""
    return old.can(Ability.RANK) and old.tower_hash("image") != new.tower_hash("image")
