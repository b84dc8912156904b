"""The losses with their gradients, as a GPU computes them. Autograd would make three times the passes.

Each takes (plays, candidates) `scores`, which it may overwrite, and the (plays, 1) column `own` of each
play's target. It returns the summed loss and its gradient with respect to the scores.
"""

from collections.abc import Callable
from typing import TypeAlias

import torch
from torch import Tensor

from recloop_recommenders.algorithms.neural.objective import ELU, GUARD

LossFunction: TypeAlias = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]


def cross_entropy(scores: Tensor, own: Tensor) -> tuple[Tensor, Tensor]:
    chances = scores.softmax(1)
    right = chances.gather(1, own)
    return -(right + GUARD).log().sum(), chances.scatter_(1, own, right - 1)


def bpr_max(scores: Tensor, own: Tensor, regularisation: float) -> tuple[Tensor, Tensor]:
    """-log Σ w·p + λ Σ w·s², where p = sigmoid(target - s) and w = softmax(s) over the negatives s."""
    target, weights = _split(scores, own)
    wins = (target - scores).sigmoid_()
    work = weights * wins
    win = work.sum(1, keepdim=True)
    win_squared = work.mul_(wins).sum(1, keepdim=True)
    penalty = torch.mul(weights, scores, out=wins).mul_(scores).sum(1, keepdim=True)
    scale = 1 / (win + GUARD)
    # w·((Σ w·p - p²) / Σ w·p + λ·(s² + 2s - Σ w·s²)), from the products w·p² and w·s² made above.
    gradient = work.mul_(-scale).add_(wins, alpha=regularisation)
    gradient.addcmul_(weights, scores.mul_(2 * regularisation).add_(win * scale - regularisation * penalty))
    gradient.scatter_(1, own, (win_squared - win) * scale)
    return (scale.log() + regularisation * penalty).sum(), gradient


def top1_max(scores: Tensor, own: Tensor) -> tuple[Tensor, Tensor]:
    """Σ w·(sigmoid(s - target) + sigmoid(s²)), where w = softmax(s) over the negatives s."""
    target, weights = _split(scores, own)
    defeats, sizes = (scores - target).sigmoid_(), scores.square().sigmoid_()
    terms = (defeats + sizes).mul_(weights)
    losses = terms.sum(1, keepdim=True)
    slopes = defeats.addcmul_(defeats, defeats, value=-1).mul_(weights)
    sizes.addcmul_(sizes, sizes, value=-1).mul_(weights)
    gradient = terms.addcmul_(weights, -losses).add_(slopes).addcmul_(sizes, scores, value=2)
    return losses.sum(), gradient.scatter_(1, own, -slopes.sum(1, keepdim=True))


def after_elu(loss: LossFunction) -> LossFunction:
    """`loss` of scores that first pass through ELU-0.5."""

    def activated(scores: Tensor, own: Tensor) -> tuple[Tensor, Tensor]:
        # Twice as fast as torch's own ELU, whose expm1 is not needed at this precision.
        bent = scores.clamp(max=0).exp_()
        value, gradient = loss(scores.clamp(min=0).add_(bent, alpha=ELU).sub_(ELU), own)
        return value, gradient.mul_(bent.mul_(ELU).add_(scores.gt_(0), alpha=1 - ELU))

    return activated


def _split(scores: Tensor, own: Tensor) -> tuple[Tensor, Tensor]:
    """The targets' scores, and a softmax over the other columns that is 0 at the target."""
    target = scores.gather(1, own)
    weights = scores.scatter_(1, own, -torch.inf).softmax(1)
    scores.scatter_(1, own, 0)
    return target, weights
