"""What each play's target is ranked against in training."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor

from recloop_recommenders.neural.losses import Loss, cross_entropy


class Gradients(NamedTuple):
    """A step's summed loss, and the gradients of `scale` times that."""

    loss: Tensor
    vectors: Tensor  # (plays, width)
    rows: Tensor  # the items scored, with repeats
    items: Tensor  # (rows, width)


class Objective(ABC):
    @abstractmethod
    def __call__(
        self, vectors: Tensor, table: Tensor, targets: Tensor, negatives: Tensor, scale: float
    ) -> Gradients:
        """Score each of the (plays, width) `vectors` against rows of the item table."""


class InBatch(Objective):
    """GRU4Rec's: all the batch's targets and the drawn negatives, less `correction` for their popularity."""

    def __init__(self, loss: Loss, correction: Tensor, alpha: float) -> None:
        self._loss, self._correction, self._alpha = loss, correction, alpha

    def __call__(
        self, vectors: Tensor, table: Tensor, targets: Tensor, negatives: Tensor, scale: float
    ) -> Gradients:
        rows = torch.cat([targets, negatives])
        candidates, correction = table.index_select(0, rows), self._correction.index_select(0, rows)
        correction[len(targets) :] *= self._alpha
        own = torch.arange(len(targets), device=targets.device)[:, None]
        loss, slopes = self._loss((vectors @ candidates.T).sub_(correction), own)
        return Gradients(loss, (slopes @ candidates).mul_(scale), rows, slopes.T @ (vectors * scale))


class SampledSoftmax(Objective):
    """The play's own target and the drawn negatives, less the logarithm of their chance of being drawn.

    The batch's other targets are left out: many come from the same session.
    """

    def __init__(self, log_chances: Tensor) -> None:
        self._log_chances = log_chances

    def __call__(
        self, vectors: Tensor, table: Tensor, targets: Tensor, negatives: Tensor, scale: float
    ) -> Gradients:
        rows, sizes = torch.cat([targets, negatives]), [len(targets), len(negatives)]
        wanted, others = table.index_select(0, rows).split(sizes)
        wanted_chance, others_chance = self._log_chances.index_select(0, rows).split(sizes)
        right = (vectors * wanted).sum(1) - wanted_chance
        scores = torch.cat([right[:, None], (vectors @ others.T).sub_(others_chance)], 1)
        loss, slopes = cross_entropy(scores, torch.zeros_like(targets, dtype=torch.int64)[:, None])
        pull, push, scaled = slopes[:, :1], slopes[:, 1:], vectors * scale
        to_vectors = (push @ others).addcmul_(pull, wanted).mul_(scale)
        return Gradients(loss, to_vectors, rows, torch.cat([pull * scaled, push.T @ scaled]))


class FullSoftmax(Objective):
    """The whole catalogue."""

    def __init__(self, per_item: Tensor) -> None:
        self._rows = torch.arange(len(per_item), dtype=torch.int32, device=per_item.device)

    def __call__(
        self, vectors: Tensor, table: Tensor, targets: Tensor, negatives: Tensor, scale: float
    ) -> Gradients:
        loss, slopes = cross_entropy(vectors @ table.T, targets.long()[:, None])
        return Gradients(loss, (slopes @ table).mul_(scale), self._rows, slopes.T @ (vectors * scale))
