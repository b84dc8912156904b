"""How each metric is named and written for readers, and what it hangs on. What it is, the SQL files say."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from recloop_analytics.definitions import literal
from recloop_schemas.errors import InputError

# The settings that change what a number means, whatever the recommender does.
PROBE = ("playlist.length",)
ACCURACY = (
    "accuracy.length",
    "accuracy.queries",
    "accuracy.sessions",
    "releases.share",
    "releases.since",
    "releases.attribute",
)
RECALL = (*ACCURACY, "accuracy.recall")
DAY = ("retraining.every", "listening.listens")
"""For counts over a day's listens, which grow with the listens that a day has."""
PERSON = (*DAY, "listening.history")

_BY_VIEW = {
    "probes|exposure|exposure_by|probe_metrics|metrics|recommendations": PROBE,
    "answers|session_accuracy|metrics": RECALL,
    "listens|listen_metrics|recommendations|seeds": DAY,
}
_SHARE = re.compile(r"share:([^=]+)=(.+)")


class Measure(NamedTuple):
    label: str
    decimals: int
    needs: tuple[str, ...] = ()
    """The settings in which two arms must agree to be compared in it."""
    held_out: bool = False
    """Whether it is accuracy: a mean over held-out sessions, of which more is better."""
    percent: bool = False
    query: str = ""
    """For a metric of the user's: gives `iteration` and `value`, and may give the real log's as `real`."""

    @property
    def phrase(self) -> str:
        """The label inside a sentence."""
        lowered = self.label[:1].lower() + self.label[1:]
        if self.percent:
            return f"the {lowered}"
        is_name = self.query or self.label.startswith(("Gini", "F1", "MRR", "NDCG"))
        return self.label if is_name else lowered

    def write(self, value: float | None) -> str:
        return self._number(value, "") + "%" * (self.percent and value is not None)

    def write_change(self, value: float | None, sign: str = "+", unit: bool = True) -> str:
        return self._number(value, sign) + " points" * (self.percent and unit and value is not None)

    def _number(self, value: float | None, sign: str) -> str:
        if value is None:
            return "n/a"
        value *= 100 if self.percent else 1
        # A small difference must not read as none.
        if value and not round(value, self.decimals):
            return f"{value:{sign}.1g}"
        return f"{value:{sign if value else ''},.{self.decimals}f}"


_OF_PLAYLISTS = {
    "gini": Measure("Gini", 4, PROBE),
    "coverage": Measure("Coverage", 0, PROBE),
    "popularity": Measure("Popularity", 2, PROBE),
    "popularity_rel": Measure("Relative popularity", 2, PROBE),
    "fill_rate": Measure("Fill rate", 4, PROBE),
    "precision": Measure("Precision", 4, ACCURACY, held_out=True),
    "recall": Measure("Recall", 4, RECALL, held_out=True),
    "f1": Measure("F1", 4, RECALL, held_out=True),
    "artist_gini": Measure("Gini by artist", 4, PROBE),
    "artist_coverage": Measure("Artist coverage", 0, PROBE),
    "entropy": Measure("Entropy", 3, PROBE),
    "long_tail_share": Measure("Long-tail share", 4, PROBE),
    "overlap": Measure("Overlap", 4, PROBE),
    "hit_rate": Measure("Hit rate", 4, ACCURACY, held_out=True),
    "mrr": Measure("MRR", 4, ACCURACY, held_out=True),
    "ndcg": Measure("NDCG", 4, ACCURACY, held_out=True),
    "rank_gini": Measure("Rank-weighted Gini", 4, PROBE),
    "ranking_kept": Measure("Ranking kept", 3, PROBE),
    "new_share": Measure("Share of slots for new releases", 2, PROBE, percent=True),
}
LISTENING = {
    "listen_count": Measure("Listens", 0, DAY),
    "listen_gini": Measure("Gini of listens", 4, DAY),
    "listen_coverage": Measure("Coverage of listens", 0, DAY),
    "listen_artist_gini": Measure("Gini of listens by artist", 4, DAY),
    "listen_artist_coverage": Measure("Artist coverage of listens", 0, DAY),
    "listen_popularity": Measure("Popularity of listens", 2),
    "listen_entropy": Measure("Entropy of listens", 3, DAY),
    "listen_long_tail_share": Measure("Long-tail share of listens", 4),
    "organic_share": Measure("Organic share", 4),
    "session_length": Measure("Session length", 2),
    "listener_artists": Measure("Artists per listener", 2, PERSON),
    "repeat_share": Measure("Repeat share", 4, PERSON),
    "listener_similarity": Measure("Similarity between listeners", 4, PERSON),
    "drift": Measure("Drift from the real history", 4, PERSON),
    "uptake": Measure("Uptake", 4, PROBE),
    "taste_fit": Measure("Fit to taste", 4, (*PROBE, "taste")),
    "listen_new_share": Measure("Share of listens for new releases", 2, percent=True),
    "new_reached": Measure("Share of new releases ever recommended", 1, percent=True),
    "new_wait": Measure("Wait for a first recommendation", 2),
}
"""Those of the view `listen_metrics`, which has to read every listen."""
MEASURES = _OF_PLAYLISTS | LISTENING

HEADLINE = ("gini", "coverage", "popularity", "f1")


def group_of(metric: str) -> tuple[str, str] | None:
    """The attribute and the value of a metric such as `share:gender=women`."""
    match = _SHARE.fullmatch(metric)
    return (match[1].strip(), match[2].strip()) if match else None


def with_own(metrics: Sequence[str], queries: Mapping[str, str]) -> dict[str, Measure]:
    """The built-in measures, the groups' shares among `metrics`, and one for each of the user's queries."""
    measures = dict(MEASURES)
    for metric in metrics:
        if group := group_of(metric):
            attribute, value = map(literal, group)
            query = (
                "select iteration, exposure_share as value, play_share as real "
                f"from exposure_by({attribute}) as shares where shares.value = {value}"
            )
            measures[metric] = Measure(
                f"Share of slots for {'='.join(group)}", 1, PROBE, percent=True, query=query
            )
    for name, query in queries.items():
        read = (needs for views, needs in _BY_VIEW.items() if re.search(rf"(?i)\b({views})\b", query))
        measures[name] = Measure(name, 4, tuple(need for needs in read for need in needs), query=query)
    return measures


def check_known(metrics: Sequence[str], measures: Mapping[str, Measure]) -> None:
    if unknown := [metric for metric in metrics if metric not in measures]:
        raise InputError(
            f"there is no metric '{unknown[0]}'; choose from {', '.join(measures)} and share:ATTRIBUTE=VALUE"
        )


def check_new(queries: Mapping[str, str]) -> None:
    for name in queries:
        if name in (*MEASURES, "iteration") or group_of(name):
            raise InputError(f"'{name}' is taken; give the measure another name")
