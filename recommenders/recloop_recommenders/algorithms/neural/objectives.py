"""What each play's target is ranked against in training."""

import math
from abc import ABC, abstractmethod
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from recloop_recommenders.algorithms.neural import loss_kernels, losses
from recloop_recommenders.algorithms.neural.losses import EXCLUDED, cross_entropy
from recloop_recommenders.algorithms.neural.precision import factor, is_cpu_single, product
from recloop_schemas.settings.neural import Gru4RecSettings


class Items(NamedTuple):
    """The items of one step."""

    inputs: Tensor  # (rows, length)
    targets: Tensor  # (plays,), row after row
    negatives: Tensor


class Gradients(NamedTuple):
    """A step's summed loss, and the gradients of `scale` times that."""

    loss: Tensor | float
    vectors: Tensor  # (plays, width)
    rows: Tensor  # the items scored, with repeats
    items: Tensor  # (rows, width)


class Objective(ABC):
    @abstractmethod
    def __call__(self, vectors: Tensor, table: Tensor, items: Items, scale: float) -> Gradients:
        """Score each of the (plays, width) `vectors` against rows of the item table."""


class InBatch(Objective):
    """GRU4Rec's: all the batch's targets and the drawn negatives, with any correction for popularity."""

    def __init__(self, settings: Gru4RecSettings, log_plays: Tensor) -> None:
        self._settings, self._correction = settings, settings.logq * log_plays

    def __call__(self, vectors: Tensor, table: Tensor, items: Items, scale: float) -> Gradients:
        rows = torch.cat([items.targets, items.negatives])
        candidates, correction = factor(table.index_select(0, rows)), self._correction.index_select(0, rows)
        correction[len(vectors) :] *= self._settings.alpha
        loss, slopes = self.loss(product(vectors, candidates.T), correction)
        slopes = factor(slopes)
        return Gradients(
            loss, product(slopes, candidates).mul_(scale), rows, product(slopes.T, vectors * scale)
        )

    def loss(self, scores: Tensor, correction: Tensor) -> tuple[Tensor | float, Tensor]:
        """With its gradient. Play n's target is in column n."""
        name, weight, elu = (
            self._settings.loss,
            self._settings.regularisation,
            self._settings.activation == "elu",
        )
        if is_cpu_single(scores):
            arrays, number = (scores.numpy(), correction.numpy()), loss_kernels.LOSSES.index(name)
            return loss_kernels.in_batch(*arrays, number, elu, np.float32(weight)), scores
        by_name: dict[str, losses.Loss] = {
            "bpr-max": partial(losses.bpr_max, regularisation=weight),
            "top1-max": losses.top1_max,
            "cross-entropy": cross_entropy,
        }
        own = torch.arange(len(scores), device=scores.device)[:, None]
        return (losses.after_elu(by_name[name]) if elu else by_name[name])(scores.sub_(correction), own)


class SampledSoftmax(Objective):
    """The play's target, the items of its prefix, and drawn negatives that stand for all other items.

    The prefix's items score highest of all until taught otherwise, and would hardly ever be drawn. So each
    counts once, as in the full softmax. Other scores are lowered by the logarithm of their expected draws.
    """

    def __init__(self, log_weights: Tensor) -> None:
        self._log_chances = log_weights.log_softmax(0)

    def __call__(self, vectors: Tensor, table: Tensor, items: Items, scale: float) -> Gradients:
        (count, length), plays = items.inputs.shape, len(vectors)
        rows, sizes = (
            torch.cat([items.targets, items.inputs.flatten(), items.negatives]),
            [plays, plays, len(items.negatives)],
        )
        wanted, played, drawn = table.index_select(0, rows).split_with_sizes(sizes)
        log_draws = self._log_chances.index_select(0, rows) + math.log(len(items.negatives))
        wanted_draws, _, drawn_draws = log_draws.split_with_sizes(sizes)
        by_row, played = vectors.view(count, length, -1), played.view(count, length, -1)

        # Masks of shape (rows, the prefix's end, a position)
        later = vectors.new_ones(length, length, dtype=torch.bool).triu_(1)
        is_target = items.targets.view(count, length, 1) == items.inputs[:, None]
        is_repeat = (items.inputs[:, :, None] == items.inputs[:, None]).tril_(-1).any(2)[:, None]
        right = (vectors * wanted).sum(1) - wanted_draws * ~is_target.tril().any(2).flatten()
        prefix = (by_row @ played.mT).masked_fill_(later | is_target | is_repeat, EXCLUDED)
        near, drawn = torch.cat([right[:, None], prefix.flatten(0, 1)], 1), factor(drawn)
        loss, to_near, to_others = _sampled_softmax(near, product(vectors, drawn.T), drawn_draws, items)

        to_right, to_prefix = to_near[:, :1], to_near[:, 1:].reshape(count, length, length)
        to_others, scaled = factor(to_others), vectors * scale
        to_vectors = (
            product(to_others, drawn).add_((to_prefix @ played).flatten(0, 1)).addcmul_(to_right, wanted)
        )
        to_played = (to_prefix.mT @ scaled.view_as(by_row)).flatten(0, 1)
        to_rows = torch.cat([to_right * scaled, to_played, product(to_others.T, scaled)])
        return Gradients(loss, to_vectors.mul_(scale), rows, to_rows)


def _sampled_softmax(
    near: Tensor, drawn: Tensor, correction: Tensor, items: Items
) -> tuple[Tensor | float, Tensor, Tensor]:
    """The loss over both sets of scores, without the drawn items of a play's prefix, and its gradients."""
    if is_cpu_single(near):
        arrays = (tensor.numpy() for tensor in (near, drawn, correction, items.inputs, items.negatives))
        return loss_kernels.sampled_softmax(*arrays), near, drawn
    in_prefix = (items.inputs[:, :, None] == items.negatives).cumsum(1, dtype=drawn.dtype).flatten(0, 1)
    scores = torch.cat([near, drawn.sub_(correction).add_(in_prefix, alpha=EXCLUDED)], 1)
    loss, slopes = cross_entropy(scores, scores.new_zeros(len(scores), 1, dtype=torch.int64))
    return loss, slopes[:, : near.shape[1]], slopes[:, near.shape[1] :]


class FullSoftmax(Objective):
    """The whole catalogue."""

    def __init__(self, per_item: Tensor) -> None:
        self._rows = torch.arange(len(per_item), dtype=torch.int32, device=per_item.device)

    def __call__(self, vectors: Tensor, table: Tensor, items: Items, scale: float) -> Gradients:
        table = factor(table)
        loss, slopes = cross_entropy(product(vectors, table.T), items.targets.long()[:, None])
        slopes = factor(slopes)
        return Gradients(
            loss, product(slopes, table).mul_(scale), self._rows, product(slopes.T, vectors * scale)
        )
