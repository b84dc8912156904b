"""Intervals over seeds, and paired tests."""

import statistics
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

ALPHA = 0.05
MIN_SEEDS = 3


class Estimate(NamedTuple):
    """A mean, its 95% t interval, and the two-sided p against a mean of 0. One value has only a mean."""

    mean: float
    low: float | None = None
    high: float | None = None
    p: float | None = None


def estimates(samples: Sequence[Sequence[float]]) -> list[Estimate]:
    """Of each sample. Those of one size share one call of scipy's test, since the cost is in the call."""
    found = [Estimate(float(statistics.mean(values))) for values in samples]
    varying: dict[int, list[int]] = {}
    for number, (values, (mean, *_)) in enumerate(zip(samples, found, strict=True)):
        if len(set(values)) > 1:
            varying.setdefault(len(values), []).append(number)
        elif len(values) > 1:
            found[number] = Estimate(mean, mean, mean, float(mean == 0))
    for numbers in varying.values():
        from scipy.stats import ttest_1samp

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Precision loss")  # Values that differ only in their last bits.
            test = ttest_1samp(np.array([samples[number] for number in numbers], float), 0, axis=1)
        for number, *rest in zip(numbers, *test.confidence_interval(1 - ALPHA), test.pvalue, strict=True):
            found[number] = Estimate(found[number].mean, *map(float, rest))
    return found


def estimate(values: Sequence[float]) -> Estimate:
    return estimates([values])[0]


def holm(ps: Sequence[float]) -> list[float]:
    """Each p, corrected for being one of this many. scipy has no Holm's method."""
    corrected, highest = [0.0] * len(ps), 0.0
    for place, index in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        corrected[index] = highest = max(highest, min(1.0, (len(ps) - place) * ps[index]))
    return corrected
