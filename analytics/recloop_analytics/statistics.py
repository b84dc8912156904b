"""Intervals over seeds, and paired tests."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

ALPHA = 0.05
MIN_SEEDS = 3


class Estimate(NamedTuple):
    """A mean, its 95% t interval, and the two-sided p against a mean of 0. One value has only a mean."""

    mean: float
    low: float | None = None
    high: float | None = None
    p: float | None = None


def estimate(values: Sequence[float]) -> Estimate:
    mean = float(statistics.mean(values))
    if len(values) < 2:
        return Estimate(mean)
    from scipy.special import stdtr, stdtrit

    freedom, error = len(values) - 1, statistics.stdev(values) / math.sqrt(len(values))
    margin = float(stdtrit(freedom, 1 - ALPHA / 2)) * error
    p = 2 * float(stdtr(freedom, -abs(mean) / error)) if error else float(mean == 0)
    return Estimate(mean, mean - margin, mean + margin, p)


def holm(ps: Sequence[float]) -> list[float]:
    """Each p, corrected for being one of this many."""
    corrected, highest = [0.0] * len(ps), 0.0
    for place, index in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        corrected[index] = highest = max(highest, min(1.0, (len(ps) - place) * ps[index]))
    return corrected
