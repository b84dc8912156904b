"""Arms summarised over their seeds, and compared with their baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import mean
from typing import Any, TypeAlias

import pyarrow as pa

from recloop_analytics.measures import MEASURES
from recloop_analytics.statistics import ALPHA, MIN_SEEDS, Estimate, estimate, estimates, holm

NO_DIFFERENCE = "no clear difference"
TOO_FEW = "too few seeds"
NOT_COMPARABLE = "not comparable"

_TEXT, _COUNT, _REAL = pa.string(), pa.int32(), pa.float64()
SUMMARY = pa.schema(
    {"arm": _TEXT, "iteration": _COUNT, "metric": _TEXT, "seeds": _COUNT}
    | dict.fromkeys(("mean", "low", "high"), _REAL)
)
COMPARISON = pa.schema(
    {"arm": _TEXT, "baseline": _TEXT, "metric": _TEXT, "seeds": _COUNT}
    | dict.fromkeys(("mean", "baseline_mean", "difference", "low", "high", "p", "p_holm"), _REAL)
    | {"verdict": _TEXT}
)

Row: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True)
class Arm:
    """Runs that differ only in their seed."""

    name: str
    curves: Mapping[int, Sequence[Row]]
    """For each seed, the metrics of each iteration."""
    population: object = None
    """Arms can be compared where this is equal: the same data, and the same share of listeners."""

    @property
    def last(self) -> int:
        return min(len(curve) for curve in self.curves.values()) - 1

    def curve(self, metric: str) -> dict[int, Estimate]:
        """Over the seeds, for each iteration at which the metric has a value."""
        seeds = {
            at: list(values.values()) for at in range(self.last + 1) if (values := self.values(metric, at))
        }
        return dict(zip(seeds, estimates(list(seeds.values())), strict=True))

    def values(self, metric: str, iteration: int) -> dict[int, float]:
        """By seed, where the metric has a value."""
        values = {seed: curve[iteration].get(metric) for seed, curve in self.curves.items()}
        return {seed: value for seed, value in values.items() if value is not None}


def summarise(arms: Sequence[Arm]) -> pa.Table:
    rows = []
    for arm in arms:
        curves = {metric: arm.curve(metric) for metric in MEASURES}
        rows += [
            {"arm": arm.name, "iteration": at, "metric": metric, "seeds": len(arm.values(metric, at))}
            | curve[at]._asdict()
            for at in range(arm.last + 1)
            for metric, curve in curves.items()
            if at in curve
        ]
    return pa.Table.from_pylist(rows, SUMMARY)


def compare(pairs: Sequence[tuple[Arm, Arm]], metrics: Sequence[str]) -> pa.Table:
    """Each (arm, baseline) at their last iterations. Holm's correction is over all the tests together."""
    rows = [row for arm, baseline in pairs for metric in metrics if (row := _paired(arm, baseline, metric))]
    tested = [row for row in rows if "verdict" not in row]
    for row, p in zip(tested, holm([row["p"] for row in tested]), strict=True):
        direction = "higher" if row["difference"] > 0 else "lower"
        row |= {"p_holm": p, "verdict": direction if p < ALPHA else NO_DIFFERENCE}
    return pa.Table.from_pylist(rows, COMPARISON)


def _paired(arm: Arm, baseline: Arm, metric: str) -> dict[str, Any] | None:
    ours, theirs = arm.values(metric, arm.last), baseline.values(metric, baseline.last)
    if not (seeds := [seed for seed in ours if seed in theirs]):
        return None
    difference = estimate([ours[seed] - theirs[seed] for seed in seeds])
    row = {
        "arm": arm.name,
        "baseline": baseline.name,
        "metric": metric,
        "seeds": len(seeds),
        "mean": float(mean(ours[seed] for seed in seeds)),
        "baseline_mean": float(mean(theirs[seed] for seed in seeds)),
        "difference": difference.mean,
        "low": difference.low,
        "high": difference.high,
    }
    if arm.population != baseline.population:
        return row | {"verdict": NOT_COMPARABLE}
    return row | ({"p": difference.p} if len(seeds) >= MIN_SEEDS else {"verdict": TOO_FEW})
