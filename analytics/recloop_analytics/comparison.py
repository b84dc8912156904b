"""Arms compared with their baselines and their controls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import mean
from typing import Any, NamedTuple

import pyarrow as pa

from recloop_analytics.arms import COUNT, REAL, TEXT, Arm, session_parts
from recloop_analytics.comparability import common_round, obstacle
from recloop_analytics.measures import MEASURES, Measure
from recloop_analytics.statistics import ALPHA, MIN_SEEDS, MOST_SEEDS, Estimate, estimate, holm

HIGHER, LOWER, NO_DIFFERENCE = "higher", "lower", "no clear difference"
TOO_FEW = "too few seeds"
NOT_COMPARABLE = "not comparable"
NOT_TESTED = "not tested"
NO_VARIANCE = "no variance"
EQUIVALENT, NON_INFERIOR, NOT_SHOWN = "equivalent", "non-inferior", "not shown"

COMPARISON = pa.schema(
    {"arm": TEXT, "baseline": TEXT, "metric": TEXT, "seeds": COUNT}
    | dict.fromkeys(("mean", "baseline_mean", "difference", "low", "high", "p", "p_holm"), REAL)
    | {"verdict": TEXT, "reason": TEXT, "seeds_needed": COUNT, "margin": REAL, "margin_verdict": TEXT}
    | {"round": COUNT, "sessions": COUNT, "control": TEXT, "ranking_kept": REAL}
)


class Pair(NamedTuple):
    arm: Arm
    baseline: Arm
    control: str | None = None
    """Its kind, if the baseline is one of the arm's controls."""


@dataclass
class _Contrast:
    row: dict[str, Any]
    difference: Estimate
    measure: Measure


def compare(
    pairs: Sequence[Pair],
    metrics: Sequence[str],
    measures: Mapping[str, Measure] = MEASURES,
    margins: Mapping[str, float] | None = None,
) -> pa.Table:
    """Holm's correction is over all the pairs and metrics together."""
    contrasts = [contrast for pair in pairs for contrast in _contrasts(pair, metrics, measures)]
    tested = [contrast for contrast in contrasts if "verdict" not in contrast.row]
    _test_differences(tested)
    for contrast in contrasts:
        contrast.row["margin"] = (margins or {}).get(contrast.row["metric"])
    _test_margins([contrast for contrast in tested if contrast.row["margin"]])
    return pa.Table.from_pylist([contrast.row for contrast in contrasts], COMPARISON)


def _contrasts(pair: Pair, metrics: Sequence[str], measures: Mapping[str, Measure]) -> list[_Contrast]:
    arm, baseline, control = pair
    arms, shared, contrasts = (arm, baseline), common_round(arm, baseline), []
    held_out = any(measures[metric].held_out for metric in metrics)
    scores = [each.session_scores() if held_out else {} for each in arms]
    for metric in metrics:
        measure, reason = measures[metric], obstacle(arm, baseline, measures[metric])
        moments = [each.last if reason else shared // each.every for each in arms]
        ours, theirs = (each.values(metric, at) for each, at in zip(arms, moments, strict=True))
        if not (seeds := [seed for seed in ours if seed in theirs]):
            continue
        by_session = None
        if measure.held_out and not reason:
            own, other = (
                session_parts(each, seeds, metric, at) for each, at in zip(scores, moments, strict=True)
            )
            by_session = None if own is None or other is None else own - other
        difference = estimate(
            [ours[seed] - theirs[seed] for seed in seeds], by_session, max(map(abs, ours.values()))
        )
        kept = arm.values("ranking_kept", moments[0])
        row = {
            "arm": arm.name,
            "baseline": baseline.name,
            "metric": metric,
            "seeds": len(seeds),
            "control": control,
            "round": None if reason else shared,
            "sessions": difference.sessions or None,
            "mean": float(mean(ours[seed] for seed in seeds)),
            "baseline_mean": float(mean(theirs[seed] for seed in seeds)),
            "ranking_kept": mean(kept.values()) if kept else None,
        }
        if reason:
            row |= {"verdict": NOT_COMPARABLE, "reason": reason}
        elif measure.held_out and (untested := arm.untested or baseline.untested):
            row |= {"verdict": NOT_TESTED, "reason": untested}
        else:
            row |= {"difference": difference.mean, **difference.interval, **_without_test(difference)}
        contrasts.append(_Contrast(row, difference, measure))
    return contrasts


def _without_test(difference: Estimate) -> dict[str, str]:
    """The verdict, if there is nothing to test."""
    if difference.seeds < MIN_SEEDS:
        return {"verdict": TOO_FEW, "reason": f"a verdict needs at least {MIN_SEEDS} seeds"}
    if difference.error:
        return {}
    if difference.mean:
        return {
            "verdict": NO_VARIANCE,
            "reason": "every seed gives the same difference, so chance cannot be judged",
        }
    return {"verdict": NO_DIFFERENCE, "reason": "the two are equal in every seed"}


def _test_differences(contrasts: Sequence[_Contrast]) -> None:
    ps = [contrast.difference.p for contrast in contrasts]
    corrected = holm(ps)
    unclear = sum(p >= ALPHA for p in corrected)
    for contrast, p, p_holm in zip(contrasts, ps, corrected, strict=True):
        row, difference = contrast.row, contrast.difference
        row |= {"p": p, "p_holm": p_holm, "verdict": HIGHER if difference.mean > 0 else LOWER}
        if p_holm >= ALPHA:
            row |= {"verdict": NO_DIFFERENCE, "seeds_needed": difference.seeds_needed(ALPHA / unclear)}
            if row["seeds_needed"]:
                row["reason"] = f"about {row['seeds_needed']:,} seeds would probably settle it"
            elif difference.from_sessions > difference.from_seeds * difference.seeds / MOST_SEEDS:
                row["reason"] = "more seeds would not settle it, but more held-out sessions might"
            else:
                row["reason"] = f"it is too small for {MOST_SEEDS:,} seeds to settle"


def _test_margins(contrasts: Sequence[_Contrast]) -> None:
    """Two one-sided tests. Only accuracy has a side that is known to be the worse."""
    above = [each.difference.p_above(-each.row["margin"]) for each in contrasts]
    below = [each.difference.p_below(each.row["margin"]) for each in contrasts]
    within = holm(list(map(max, above, below)))
    for contrast, p_above, p_within in zip(contrasts, holm(above), within, strict=True):
        no_worse = contrast.measure.held_out and p_above < ALPHA
        contrast.row["margin_verdict"] = (
            EQUIVALENT if p_within < ALPHA else NON_INFERIOR if no_worse else NOT_SHOWN
        )
