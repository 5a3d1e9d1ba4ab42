"""Losses that several methods train on."""

import torch
from torch import Tensor
from torch.nn import functional


def contrastive_loss(cosines: Tensor, scale: float, bias: float | None) -> Tensor:
    """The model's own loss on (texts, images), where text i describes image i.

    That is the sigmoid loss if the model has a logit bias, and else the softmax loss both ways.
    """
    logits = scale * cosines
    matches = torch.arange(len(logits), device=logits.device)
    if bias is not None:
        signs = 2 * functional.one_hot(matches, logits.shape[1]) - 1
        return -functional.logsigmoid(signs * (logits + bias)).sum(dim=1).mean()
    return (functional.cross_entropy(logits, matches) + functional.cross_entropy(logits.T[: len(logits)], matches)) / 2
