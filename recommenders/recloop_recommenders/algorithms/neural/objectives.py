"""What each play's target is ranked against in training."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor

from recloop_recommenders.algorithms.neural.losses import Loss, cross_entropy

EXCLUDED = -1e4
"""Added to a score, this takes it out of a softmax."""


class Items(NamedTuple):
    """The items of one step."""

    inputs: Tensor  # (rows, length)
    targets: Tensor  # (plays,), row after row
    negatives: Tensor


class Gradients(NamedTuple):
    """A step's summed loss, and the gradients of `scale` times that."""

    loss: Tensor
    vectors: Tensor  # (plays, width)
    rows: Tensor  # the items scored, with repeats
    items: Tensor  # (rows, width)


class Objective(ABC):
    @abstractmethod
    def __call__(self, vectors: Tensor, table: Tensor, items: Items, scale: float) -> Gradients:
        """Score each of the (plays, width) `vectors` against rows of the item table."""


class InBatch(Objective):
    """GRU4Rec's: all the batch's targets and the drawn negatives, less `correction` for their popularity."""

    def __init__(self, loss: Loss, correction: Tensor, alpha: float) -> None:
        self._loss, self._correction, self._alpha = loss, correction, alpha

    def __call__(self, vectors: Tensor, table: Tensor, items: Items, scale: float) -> Gradients:
        rows = torch.cat([items.targets, items.negatives])
        candidates, correction = table.index_select(0, rows), self._correction.index_select(0, rows)
        correction[len(vectors) :] *= self._alpha
        own = torch.arange(len(vectors), device=rows.device)[:, None]
        loss, slopes = self._loss((vectors @ candidates.T).sub_(correction), own)
        return Gradients(loss, (slopes @ candidates).mul_(scale), rows, slopes.T @ (vectors * scale))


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
        within = vectors.new_ones(length, length).tril_().expand(count, -1, -1)
        is_target = items.targets.view(count, length, 1) == items.inputs[:, None]
        is_repeat = (items.inputs[:, :, None] == items.inputs[:, None]).tril_(-1).any(2)[:, None]
        right = (vectors * wanted).sum(1) - wanted_draws * ~is_target.tril().any(2).flatten()
        prefix = (by_row @ played.mT).masked_fill_((within == 0) | is_target | is_repeat, EXCLUDED)
        others = (vectors @ drawn.T).sub_(drawn_draws).view(count, length, -1)
        others.baddbmm_(within, _equal(items.inputs[:, :, None], items.negatives, others), alpha=EXCLUDED)

        scores = torch.cat([right.view(count, length, 1), prefix, others], 2).flatten(0, 1)
        loss, slopes = cross_entropy(scores, rows.new_zeros(plays, 1, dtype=torch.int64))
        to_right, to_prefix, to_others = slopes.split_with_sizes([1, length, len(drawn)], 1)
        to_prefix, scaled = to_prefix.view(count, length, length), vectors * scale
        to_vectors = (to_prefix @ played).flatten(0, 1).addmm_(to_others, drawn).addcmul_(to_right, wanted)
        to_played = (to_prefix.mT @ scaled.view_as(by_row)).flatten(0, 1)
        to_rows = torch.cat([to_right * scaled, to_played, to_others.T @ scaled])
        return Gradients(loss, to_vectors.mul_(scale), rows, to_rows)


def _equal(items: Tensor, others: Tensor, like: Tensor) -> Tensor:
    """1 where they are equal and else 0. Comparing straight into floats is several times faster."""
    return torch.eq(items.float(), others.float(), out=torch.empty_like(like))


class FullSoftmax(Objective):
    """The whole catalogue."""

    def __init__(self, per_item: Tensor) -> None:
        self._rows = torch.arange(len(per_item), dtype=torch.int32, device=per_item.device)

    def __call__(self, vectors: Tensor, table: Tensor, items: Items, scale: float) -> Gradients:
        loss, slopes = cross_entropy(vectors @ table.T, items.targets.long()[:, None])
        return Gradients(loss, (slopes @ table).mul_(scale), self._rows, slopes.T @ (vectors * scale))
