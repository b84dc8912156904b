"""Scores a batch against its rivals in tensors, and finds the loss's gradients."""

from abc import ABC, abstractmethod
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from recloop_recommenders.algorithms.neural.cuda import losses
from recloop_recommenders.algorithms.neural.objective import EXCLUDED, Loss, Objective, Rivals


class BatchItems(NamedTuple):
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


class TensorObjective(ABC):
    def __init__(self, objective: Objective, device: torch.device) -> None:
        self._as_target, self._as_negative = torch.tensor(objective.corrections, device=device)
        functions: dict[Loss, losses.LossFunction] = {
            Loss.BPR_MAX: partial(losses.bpr_max, regularisation=objective.regularisation),
            Loss.TOP1_MAX: losses.top1_max,
            Loss.CROSS_ENTROPY: losses.cross_entropy,
        }
        self._loss = (
            losses.after_elu(functions[objective.loss]) if objective.elu else functions[objective.loss]
        )

    @abstractmethod
    def __call__(self, vectors: Tensor, table: Tensor, items: BatchItems, scale: float) -> Gradients:
        """Score each of the (plays, width) `vectors` against rows of the item table."""


class InBatch(TensorObjective):
    def __call__(self, vectors: Tensor, table: Tensor, items: BatchItems, scale: float) -> Gradients:
        rows = torch.cat([items.targets, items.negatives])
        correction = torch.cat([self._as_target[items.targets], self._as_negative[items.negatives]])
        candidates, own = table.index_select(0, rows), torch.arange(len(vectors), device=vectors.device)
        loss, slopes = self._loss((vectors @ candidates.T).sub_(correction), own[:, None])
        return Gradients(loss, (slopes @ candidates).mul_(scale), rows, slopes.T @ (vectors * scale))


class Sampled(TensorObjective):
    def __call__(self, vectors: Tensor, table: Tensor, items: BatchItems, scale: float) -> Gradients:
        (count, length), plays = items.inputs.shape, len(vectors)
        rows = torch.cat([items.targets, items.inputs.flatten(), items.negatives])
        wanted, played, drawn = table.index_select(0, rows).split_with_sizes(
            [plays, plays, len(items.negatives)]
        )
        by_row, played = vectors.view(count, length, -1), played.view(count, length, -1)

        # Masks of shape (rows, the prefix's end, a position)
        later = vectors.new_ones(length, length, dtype=torch.bool).triu_(1)
        is_target = items.targets.view(count, length, 1) == items.inputs[:, None]
        is_repeat = (items.inputs[:, :, None] == items.inputs[:, None]).tril_(-1).any(2)[:, None]
        in_prefix = (items.inputs[:, :, None] == items.negatives).cumsum(1, dtype=drawn.dtype).flatten(0, 1)
        right = (vectors * wanted).sum(1) - self._as_target[items.targets] * ~is_target.tril().any(
            2
        ).flatten()
        prefix = (by_row @ played.mT).masked_fill_(later | is_target | is_repeat, EXCLUDED)
        others = (vectors @ drawn.T).sub_(self._as_negative[items.negatives]).add_(in_prefix, alpha=EXCLUDED)
        scores = torch.cat([right[:, None], prefix.flatten(0, 1), others], 1)
        loss, slopes = self._loss(scores, scores.new_zeros(plays, 1, dtype=torch.int64))

        to_right, to_prefix, to_others = slopes.split_with_sizes([1, length, len(drawn)], 1)
        to_prefix, scaled = to_prefix.reshape(count, length, length), vectors * scale
        to_vectors = (to_others @ drawn).add_((to_prefix @ played).flatten(0, 1)).addcmul_(to_right, wanted)
        to_played = (to_prefix.mT @ scaled.view_as(by_row)).flatten(0, 1)
        to_rows = torch.cat([to_right * scaled, to_played, to_others.T @ scaled])
        return Gradients(loss, to_vectors.mul_(scale), rows, to_rows)


class WholeCatalogue(TensorObjective):
    """Its negatives are all the items, in order."""

    def __call__(self, vectors: Tensor, table: Tensor, items: BatchItems, scale: float) -> Gradients:
        loss, slopes = self._loss((vectors @ table.T).sub_(self._as_negative), items.targets.long()[:, None])
        return Gradients(loss, (slopes @ table).mul_(scale), items.negatives, slopes.T @ (vectors * scale))


OBJECTIVES: dict[Rivals, type[TensorObjective]] = {
    Rivals.IN_BATCH: InBatch,
    Rivals.SAMPLED: Sampled,
    Rivals.CATALOGUE: WholeCatalogue,
}
