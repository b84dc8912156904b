"""What the numbers say, in sentences."""

from collections.abc import Mapping, Sequence
from typing import Any

from recloop_analytics.collection import Collection
from recloop_analytics.comparison import NO_DIFFERENCE, NOT_COMPARABLE, TOO_FEW, Arm
from recloop_analytics.measures import HEADLINE, MEASURES
from recloop_analytics.statistics import MIN_SEEDS, estimate
from recloop_schemas.text import counted


def listing(parts: Sequence[str], last_word: str = "and") -> str:
    return f" {last_word} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def course(arm: Arm) -> str:
    """Where an arm's main metrics began and ended. It describes, and claims no cause."""
    clauses = []
    for metric in HEADLINE:
        measure, ends = MEASURES[metric], [list(arm.values(metric, at).values()) for at in (0, arm.last)]
        if not all(ends):
            continue
        first, last = (estimate(values).mean for values in ends)
        before, after = measure.write(first), measure.write(last)
        if not arm.last:
            clauses.append(f"{measure.phrase} is {after}")
        elif before == after:
            clauses.append(f"{measure.phrase} stayed at {after}")
        else:
            clauses.append(f"{measure.phrase} {'rose' if last > first else 'fell'} from {before} to {after}")
    opening = f"Over {counted(arm.last, 'night')}" if arm.last else "At iteration 0"
    return f"{opening}, {listing(clauses)}."


def verdicts(rows: Sequence[Mapping[str, Any]]) -> str:
    """One arm's rows of the comparison."""
    if rows[0]["verdict"] == NOT_COMPARABLE:
        return "No verdict: the two differ in their data or in the share of listeners who take part."

    def phrases(verdict: str) -> list[str]:
        return [MEASURES[row["metric"]].phrase for row in rows if row["verdict"] == verdict]

    sentences = []
    clear = [
        f"{measure.phrase} is {row['verdict']} by {measure.write(abs(row['difference']))}"
        for row in rows
        if row["verdict"] in ("higher", "lower") and (measure := MEASURES[row["metric"]])
    ]
    if clear:
        sentences.append(listing(clear))
    if unclear := phrases(NO_DIFFERENCE):
        sentences.append(f"there is {NO_DIFFERENCE} in {listing(unclear, 'or')}")
    if untested := phrases(TOO_FEW):
        sentences.append(f"a verdict on {listing(untested, 'or')} needs at least {MIN_SEEDS} seeds")
    return " ".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences)


def cautions(collection: Collection) -> list[str]:
    """What a reader must know before trusting the page."""
    arms, total = collection.arms, len(collection.runs) + len(collection.unstarted)
    found = [
        f"{run.name} is unfinished: {run.snapshot.rounds} of {run.goal} rounds."
        for run in collection.runs
        if not run.finished and not collection.is_study
    ]
    warnings = (w for run in collection.runs for w in run.snapshot.folder.started.reading.warnings)
    found += [f"In the data, {warning}." for warning in dict.fromkeys(warnings)]
    if collection.is_study and (left_out := total - len(collection.counted)):
        found.append(f"Left out, as unfinished or failed: {left_out} of the study's {total} runs.")
    if len({arm.population for arm in arms}) > 1:
        found.append(
            "These runs differ in their data or in the share of listeners who take part. "
            "Gini and coverage can be compared only between runs that agree in both."
        )
    if short := [arm.name for arm in arms if min(arm.values("fill_rate", arm.last).values()) < 0.9]:
        found.append(
            f"More than a tenth of the playlist slots stayed empty in {listing(short, 'and in')}. "
            "Short playlists change Gini and coverage too."
        )
    return found
