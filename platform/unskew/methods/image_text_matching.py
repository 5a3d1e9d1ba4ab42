"""How well texts match their images: the loss that keeps a model useful in training, and the probe that checks it."""

import math

import torch
from torch import Tensor
from torch.nn import functional


def contrastive_loss(cosines: Tensor, scale: float, bias: float | None) -> Tensor:
    """Gives the model's own loss on (texts, images) cosines, where text i describes image i.

    That is the sigmoid loss if the model has a logit bias, and else the softmax loss both ways. Any images beyond the
    number of texts serve as negatives.
    """
    logits = scale * cosines
    matches = torch.arange(len(logits), device=logits.device)
    if bias is not None:
        signs = 2 * functional.one_hot(matches, logits.shape[1]) - 1
        return -functional.logsigmoid(signs * (logits + bias)).sum(dim=1).mean()
    text_to_image = functional.cross_entropy(logits, matches)
    image_to_text = functional.cross_entropy(logits.T[: len(logits)], matches)
    return (text_to_image + image_to_text) / 2


def without_false_negatives(cosines: Tensor, is_match: Tensor) -> Tensor:
    """Hides from the loss each pair off the diagonal that also matches, as when two images share a caption."""
    is_false_negative = is_match.clone().fill_diagonal_(False)
    return cosines.masked_fill(is_false_negative, -torch.inf)


def mean_reciprocal_rank(scores: Tensor, is_match: Tensor) -> float:
    """Gives the mean of 1 / the rank of each text's best matching image. Both tables are (texts, images).

    A tie counts against the match, so a collapsed model does badly. The result is NaN unless all scores are finite.
    """
    if not scores.isfinite().all():
        return math.nan
    best_match = scores.masked_fill(~is_match, -torch.inf).amax(dim=1, keepdim=True)
    is_ahead = (scores >= best_match) & ~is_match
    ranks = 1 + is_ahead.sum(dim=1)
    return torch.reciprocal(ranks).mean().item()
