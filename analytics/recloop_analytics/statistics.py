"""Means with the uncertainty that comes from seeds and from held-out sessions."""

import statistics
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from recloop_schemas.data.arrays import Floats

ALPHA, POWER = 0.05, 0.8
MIN_SEEDS, MOST_SEEDS = 3, 1000
ROUNDING = 1e-12
"""Values that differ by less than this share of their size count as equal."""


@dataclass(frozen=True)
class Estimate:
    """A mean over seeds. It has an interval and tests only if it has a variance."""

    mean: float
    seeds: int
    from_seeds: float = 0
    """The part of the mean's variance that more seeds would shrink."""
    sessions: int = 0
    from_sessions: float = 0
    """The part that only more held-out sessions would."""

    @property
    def error(self) -> float:
        return float(np.sqrt(self.from_seeds + self.from_sessions))

    @property
    def freedom(self) -> float:
        """Satterthwaite's degrees of freedom.

        A few seeds often understate their variance, which would also lend them the sessions' many degrees.
        Weighting their part by (n + 1) / (n - 1) keeps the error rate near 5% even with three.
        """
        seeds, sessions = self.from_seeds * (self.seeds + 1) / (self.seeds - 1), self.from_sessions
        return (seeds + sessions) ** 2 / (
            seeds**2 / (self.seeds - 1) + sessions**2 / max(1, self.sessions - 1)
        )

    @property
    def margin(self) -> float | None:
        """Half the width of the 95% t interval."""
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, 1 - ALPHA / 2)) * self.error if self.error else None

    @property
    def interval(self) -> dict[str, float | None]:
        margin = self.margin
        return {"low": margin and self.mean - margin, "high": margin and self.mean + margin}

    def p_above(self, bound: float) -> float:
        """The one-sided p for the claim that the true mean is above `bound`."""
        from scipy.special import stdtr

        return float(stdtr(self.freedom, (bound - self.mean) / self.error))

    def p_below(self, bound: float) -> float:
        return replace(self, mean=-self.mean).p_above(-bound)

    @property
    def p(self) -> float:
        """Two-sided, against a mean of 0."""
        return 2 * min(self.p_above(0), self.p_below(0))

    def seeds_needed(self, alpha: float) -> int | None:
        """For a test at `alpha` to have a power of 80%, if this mean and these variances are true."""
        from scipy.special import nctdtr, stdtrit

        def is_enough(seeds: int) -> bool:
            larger = replace(self, seeds=seeds, from_seeds=self.from_seeds * self.seeds / seeds)
            critical = stdtrit(larger.freedom, 1 - alpha / 2)
            return not nctdtr(larger.freedom, abs(self.mean) / larger.error, critical) > 1 - POWER

        seeds = bisect_left(range(MOST_SEEDS + 1), True, lo=self.seeds + 1, key=is_enough)
        return seeds if seeds <= MOST_SEEDS else None


def estimate(values: Sequence[float], by_session: Floats | None = None, size: float = 0) -> Estimate:
    """From a value for each seed and, if they are means over held-out sessions, the (seeds, sessions) parts.

    Seeds and sessions are crossed random effects.
    If the values are differences, `size` is that of the numbers which were subtracted.
    """
    seeds, mean = len(values), float(statistics.mean(values))
    if seeds < 2:
        return Estimate(mean, seeds)

    def unless_rounding(variance: float) -> float:
        return float(variance) if variance > (ROUNDING * max(size, abs(mean))) ** 2 else 0

    from_seeds = unless_rounding(statistics.variance(values) / seeds)
    if by_session is None or (sessions := by_session.shape[1]) < 2:
        return Estimate(mean, seeds, from_seeds)
    # What differs from one seed to the next within a session is in the seeds' variance already.
    centred = by_session - by_session.mean(axis=1, keepdims=True)
    shared = centred.mean(axis=0)
    residual = ((centred - shared) ** 2).sum() / ((seeds - 1) * (sessions - 1))
    from_sessions = (shared.var(ddof=1) - residual / seeds) / sessions
    return Estimate(mean, seeds, from_seeds, sessions, unless_rounding(from_sessions))


def holm(ps: Sequence[float]) -> list[float]:
    """Each p, corrected for being one of this many. scipy has no Holm's method."""
    corrected, highest = [0.0] * len(ps), 0.0
    for place, index in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        corrected[index] = highest = max(highest, min(1.0, (len(ps) - place) * ps[index]))
    return corrected
