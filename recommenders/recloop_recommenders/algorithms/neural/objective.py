"""What training minimises. `cpu.objectives` and `cuda.objectives` compute it."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

GUARD = 1e-24
ELU = 0.5
EXCLUDED = -1e4
"""Added to a score, this takes it out of a softmax."""


class Rivals(IntEnum):
    """What a play's target is ranked against."""

    IN_BATCH = 0
    """GRU4Rec's: all the batch's targets, and the drawn negatives."""
    SAMPLED = 1
    """The items of its prefix, and drawn negatives that stand for all other items.

    The prefix's items score highest of all until taught otherwise, and would hardly ever be drawn. So each
    counts once and with no correction, as in the full softmax.
    """
    CATALOGUE = 2
    """Every item."""


class Loss(IntEnum):
    BPR_MAX = 0
    TOP1_MAX = 1
    CROSS_ENTROPY = 2


class Objective(NamedTuple):
    rivals: Rivals
    corrections: NDArray[np.float32]
    """(2, items): by how much an item's score is lowered as a target, and as a drawn negative."""
    loss: Loss = Loss.CROSS_ENTROPY
    elu: bool = False
    regularisation: float = 0.0
