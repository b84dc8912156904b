"""What the numbers say, in sentences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from recloop_analytics.arms import Arm, Row
from recloop_analytics.collection import Collection
from recloop_analytics.comparability import obstacle
from recloop_analytics.comparison import EQUIVALENT, HIGHER, LOWER, NO_DIFFERENCE, NON_INFERIOR, NOT_SHOWN
from recloop_analytics.measures import Measure, group_of
from recloop_analytics.report.listeners import is_doubtful
from recloop_analytics.report.shifts import artist_shares
from recloop_schemas.text import counted

ARMS_IN_ANSWER = 3
_WITHOUT = {
    "no-feedback": ("with no feedback", "the loop's part"),
    "frozen": ("with a frozen model", "the part due to retraining"),
}
_MARGINS = {
    EQUIVALENT: "{phrase} is equivalent, within the margin of {margin}",
    NON_INFERIOR: "{phrase} is no worse than the margin of {margin} allows",
    NOT_SHOWN: "{phrase} is not shown to stay within the margin of {margin}",
}


def listing(parts: Sequence[str], last_word: str = "and") -> str:
    return f" {last_word} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def sentences(clauses: Iterable[str | None]) -> str:
    return " ".join(f"{clause[0].upper()}{clause[1:]}." for clause in clauses if clause)


@dataclass(frozen=True)
class Findings:
    collection: Collection

    @cached_property
    def pairs(self) -> dict[tuple[str, str], list[Row]]:
        """The comparison's rows, by arm and baseline."""
        rows = groupby(self.collection.comparison.to_pylist(), lambda row: (row["arm"], row["baseline"]))
        return {pair: list(own) for pair, own in rows}

    @cached_property
    def arms(self) -> dict[str, Arm]:
        """All but the controls, which are spoken of with their arms."""
        return {arm.name: arm for arm in self.collection.arms if arm.name not in self.collection.controls}

    def answer(self) -> str:
        """What became of the first metric in the first baseline, why, and what the other arms made of it."""
        collection, metric = self.collection, self.collection.metrics[0]
        lead = next((arm for arm in self.arms.values() if arm.name not in collection.baselines), None)
        if lead is None or not lead.curve(metric):
            return ""
        named = f"in “{lead.name}”, " if len(self.arms) > 1 else ""
        parts = [
            sentences([named + self._course(lead, [metric] if collection.is_study else collection.metrics)])
        ]
        parts += [self._loop(lead, subject="it"), self._one_artist(lead)]
        others = [arm for arm in self.arms.values() if collection.baselines.get(arm.name) == lead.name]
        for arm in others[:ARMS_IN_ANSWER]:
            rows = {row["metric"]: row for row in self.against_baseline(arm)}
            if row := rows.pop(metric, None):
                price = [row for name, row in rows.items() if collection.measures[name].held_out][:1]
                parts += [
                    sentences([self._ending(row)]),
                    self._one_artist(arm),
                    self._verdicts(price),
                    self._kept(arm),
                ]
        return " ".join(filter(None, parts))

    def summary(self, arm: Arm) -> str:
        """Of an arm against its baseline, or else of its course."""
        rows = self.against_baseline(arm)
        opening = self._verdicts(rows) if rows else sentences([self._course(arm, self.collection.metrics)])
        return " ".join(filter(None, [opening, self._one_artist(arm), self._kept(arm), self._loop(arm)]))

    def against_baseline(self, arm: Arm) -> list[Row]:
        return self.pairs.get((arm.name, self.collection.baselines.get(arm.name, "")), [])

    def cautions(self, metrics: Sequence[str]) -> list[str]:
        """What a reader must know before trusting a figure of these metrics."""
        collection, words = self.collection, self.collection.words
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
        barred: dict[str, list[str]] = {}
        for measure in (collection.measures[metric] for metric in metrics):
            if reason := next(filter(None, (obstacle(arms[0], arm, measure) for arm in arms)), None):
                barred.setdefault(reason, []).append(measure.phrase)
        found += [
            f"Not all of these runs can be compared in {listing(names, 'or')}: {why}."
            for why, names in barred.items()
        ]
        fits = (run.snapshot.folder.started.taste for run in collection.counted)
        if any(fit and is_doubtful(fit) for fit in fits):
            found.append(words("The fitted listeners did not pass a backtest on this log."))
        untested = [f"“{name}”" for name, arm in self.arms.items() if arm.untested]
        if untested and any(collection.measures[metric].held_out for metric in metrics):
            found.append(
                words(
                    "The playlists of {} go by who asks, and in the accuracy test nobody has a history. "
                    "Their accuracy is not that of the playlists that listeners got, so it is "
                    "left out of figures and marked † in tables."
                ).format(listing(untested))
            )
        if short := [arm.name for arm in arms if min(arm.values("fill_rate", arm.last).values()) < 0.9]:
            found.append(
                words(
                    "More than a tenth of the playlist slots stayed empty in {}. "
                    "Short playlists change Gini and coverage too."
                ).format(listing(short, "and in"))
            )
        return found

    def _course(self, arm: Arm, metrics: Sequence[str]) -> str:
        """Where the metrics began and ended. It describes, and claims no cause."""
        clauses = []
        for metric in metrics:
            measure = self.collection.measures[metric]
            means = [point.mean for point in arm.curve(metric).values()]
            if not means or (measure.held_out and arm.untested):
                continue
            before, after = measure.write(means[0]), measure.write(means[-1])
            if len(means) == 1:
                clause = f"is {after}"
            elif before == after:
                clause = f"stayed at {after}"
            else:
                clause = f"{'rose' if means[-1] > means[0] else 'fell'} from {before} to {after}"
            real = (
                f" (in the {self.collection.words('real plays')}, {measure.write(arm.real[metric])})"
                if measure.query and metric in arm.real
                else ""
            )
            clauses.append(f"{measure.phrase} {clause}{real}")
        span = (
            counted(arm.last * arm.every, "round")
            if self.collection.in_rounds
            else counted(arm.last, "night")
        )
        when = f"over {span}" if arm.last else "at iteration 0"
        return f"{when}, {listing(clauses) or 'nothing was measured'}"

    def _verdicts(self, rows: Sequence[Row]) -> str:
        clear, unclear, margins = [], dict[tuple[str, str], list[str]](), []
        for row in rows:
            measure = self.collection.measures[row["metric"]]
            if row["verdict"] in (HIGHER, LOWER):
                size = measure.write_change(abs(row["difference"]), sign="")
                clear.append(f"{measure.phrase} is {row['verdict']} by {size}")
            else:
                lack = f"{NO_DIFFERENCE} in" if row["verdict"] == NO_DIFFERENCE else "no verdict on"
                unclear.setdefault((lack, row["reason"]), []).append(measure.phrase)
            if row["margin_verdict"]:
                margin = measure.write_change(row["margin"], sign="")
                margins.append(_MARGINS[row["margin_verdict"]].format(phrase=measure.phrase, margin=margin))
        others = [
            f"there is {lack} {listing(names, 'or')}: {reason}" for (lack, reason), names in unclear.items()
        ]
        first_is_clear = not rows or rows[0]["verdict"] in (HIGHER, LOWER)
        others.insert(0 if first_is_clear else 1, listing(clear))  # The first metric is answered first.
        return sentences([*others, *margins])

    def _ending(self, row: Row) -> str:
        measure = self.collection.measures[row["metric"]]
        opening = f"in “{row['arm']}”, {measure.phrase} ends at {measure.write(row['mean'])}"
        if row["verdict"] in (HIGHER, LOWER):
            return f"{opening}, {_difference(measure, row)} against “{row['baseline']}”"
        verdict = NO_DIFFERENCE if row["verdict"] == NO_DIFFERENCE else "no verdict"
        return f"{opening}, with {verdict} against “{row['baseline']}”: {row['reason']}"

    def _loop(self, arm: Arm, subject: str = "") -> str:
        """How much of the arm's change in the first metric its controls lack."""
        metric, clauses = self.collection.metrics[0], []
        measure, start = self.collection.measures[metric], arm.curve(metric).get(0)
        for row in (row for rows in self.pairs.values() for row in rows):
            if not row["control"] or (row["arm"], row["metric"]) != (arm.name, metric):
                continue
            without, part = _WITHOUT[row["control"]]
            opening = f"{without} {subject or measure.phrase} ends at {measure.write(row['baseline_mean'])}"
            if row["verdict"] in (HIGHER, LOWER):
                share = row["difference"] / change if start and (change := row["mean"] - start.mean) else 0
                clauses.append(f"{opening}, so {part} is {_difference(measure, row)}")
                clauses[-1] += f", {_portion(share)} of the change" * (share > 0)
            else:
                clauses.append(f"{opening}, and {part} is not clear: {row['reason']}")
            subject = "it"
        return sentences(clauses)

    def _kept(self, arm: Arm) -> str:
        if arm.settings.get("rerank", "none") == "none":
            return ""
        if (kept := arm.curve("ranking_kept").get(arm.last)) is None:
            return "The log does not say how much of the model's ranking the reranker keeps."
        share = "over 99%" if 0.995 <= kept.mean < 1 else f"{kept.mean:.0%}"
        return f"The reranker keeps {share} of the model's own ranking."

    def _one_artist(self, arm: Arm) -> str:
        """Where one artist makes up most of a group's change, or of its difference from the baseline."""
        runs, clauses = self.collection.by_arm(), []
        rows = {row["metric"]: row for row in self.against_baseline(arm)}
        for metric in self.collection.metrics:
            if not (group := group_of(metric)) or not (curve := arm.curve(metric)):
                continue
            if (row := rows.get(metric)) is None:
                ends, change = [(arm, 0), (arm, arm.last)], curve[max(curve)].mean - curve[min(curve)].mean
            elif row["verdict"] in (HIGHER, LOWER):
                ends = [(each, row["round"] // each.every) for each in (self.arms[row["baseline"]], arm)]
                change = row["difference"]
            else:
                continue
            before, after = (artist_shares(runs[each.name], iteration, group) for each, iteration in ends)
            if not change or len(after) < 2:
                continue
            share, (name, _) = max(
                ((after[artist] - before[artist]) / change, artist) for artist in sorted(after)
            )
            if share > 0.5:
                measure = self.collection.measures[metric]
                clauses.append(
                    f"one {self.collection.words('artist')}, {name}, makes up {_portion(share)} of the "
                    f"{'difference' if row else 'change'} for {'='.join(group)}; "
                    f"the others together make up {measure.write_change(change * (1 - share))}"
                )
        return sentences(clauses)


def _portion(share: float) -> str:
    return f"{share:.0%}" if share < 1.005 else "more than all"


def _difference(measure: Measure, row: Row) -> str:
    low, high = (measure.write_change(row[end], unit=False) for end in ("low", "high"))
    return f"{measure.write_change(row['difference'])} (95% interval {low} to {high})"
