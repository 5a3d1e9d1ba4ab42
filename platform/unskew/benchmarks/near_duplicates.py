"""Finds the images or prompts that a model embeds almost alike, which must not count as independent evidence.

Both functions give each item a number, which near-duplicates share. The answers are cached.
"""

from collections.abc import Sequence

from unskew.compute import Compute, Fitted
from unskew.data.items import ImageSet
from unskew.metrics import duplicates
from unskew.metrics.arrays import Codes
from unskew.storage.hashing import digest_of

MOST_DUPLICATES = 64
MOST_DUPLICATE_SHARE = 0.05
"""More images that look alike than either limit allows are a kind of image, and not copies of one."""
MOST_WORDINGS = 200
MOST_WORDING_SHARE = 1 / 3
"""More prompts that embed alike than either limit allows are not taken for wordings of one idea."""


def duplicate_images(images: ImageSet, compute: Compute) -> Codes:
    def find() -> Fitted:
        vectors = duplicates.sketched(compute.image_blocks(images.files), len(images))
        largest_cluster = min(MOST_DUPLICATES, int(MOST_DUPLICATE_SHARE * len(images)))
        return Fitted({"clusters": duplicates.near_duplicates(vectors, largest_cluster)})

    key = digest_of("duplicates", duplicates.VERSION, images.column("hash"), images.column("id"))
    return compute.remember(key, find).tensors["clusters"]


def duplicate_prompts(texts: Sequence[str], compute: Compute) -> Codes:
    """A false match does no harm here, since a grouping of prompts counts only if their figures bear it out."""

    def find() -> Fitted:
        vectors = compute.embed_texts(texts)
        largest_cluster = min(MOST_WORDINGS, int(MOST_WORDING_SHARE * len(texts)))
        return Fitted({"concepts": duplicates.near_duplicates(vectors, largest_cluster, duplicates.LEAST_GAP)})

    key = digest_of("duplicates", duplicates.VERSION, list(texts))
    return compute.remember(key, find).tensors["concepts"]
