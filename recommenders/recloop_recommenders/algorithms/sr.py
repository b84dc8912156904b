"""Sequential rules: an item scores by how often, and how soon, it followed the query's last item."""

from typing import NamedTuple

import numpy as np

from recloop_recommenders.algorithms.counting import CountingModel
from recloop_recommenders.compiled import in_parallel, kernel, thread_zeros
from recloop_recommenders.protocol import Queries, Ranking
from recloop_recommenders.ranking import rank_rows
from recloop_schemas.data.arrays import Int32s, Int64s, Ragged, offsets_of
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.settings.algorithms import SrSettings

WEIGHT_ONE = 16 * 2520**2
"""Weight 1 in fixed point: 1/d and 1/d² are exact up to d = 10, and 10¹⁰ plays fit in a score."""


class Rules(NamedTuple):
    """Each item's row has the items that have followed it, and their scores."""

    offsets: Int64s
    items: Int32s
    scores: Int64s


class SequentialRules(CountingModel):
    """Keeps every rule, so that any playlist can be filled that the log allows."""

    def __init__(self, settings: SrSettings) -> None:
        power = 2 if settings.weighting == "inverse-square" else 1
        self._weights = np.rint(WEIGHT_ONE / np.arange(1, settings.steps + 1) ** power).astype(np.int64)

    def _forget(self, catalogue: Catalogue) -> None:
        self._rules = Rules(np.zeros(len(catalogue) + 1, np.int64), np.empty(0, np.int32), self._weights[:0])

    def _learn(self, sessions: Ragged) -> None:
        items, spans = len(self._rules.offsets) - 1, {}
        plays = offsets_of(np.bincount(sessions.values, minlength=items))
        followers, pairs = _followers(sessions.offsets, sessions.values, plays, len(self._weights))
        lengths = np.diff(self._rules.offsets)
        most = np.minimum(lengths + pairs, items)

        def learn(rows: slice) -> None:
            spans[rows.start] = _add_rules(
                self._rules._replace(offsets=self._rules.offsets[rows.start :]),
                (plays[rows.start :], followers, sessions.values, self._weights),
                most[rows].sum(),
                thread_zeros(items),
                lengths[rows],
            )

        in_parallel(items, learn)
        del self._rules
        parts = zip(*(spans[start] for start in sorted(spans)), strict=True)
        self._rules = Rules(offsets_of(lengths), *map(np.concatenate, parts))

    def recommend(self, queries: Queries, length: int) -> Ranking:
        offsets, items, scores = self._rules
        last = queries.sessions.values[queries.sessions.offsets[1:] - 1]
        return Ranking(
            *rank_rows(offsets[last], offsets[last + 1], items, scores, queries.ties, length, WEIGHT_ONE)
        )


@kernel
def _followers(sessions: Int64s, values: Int32s, plays: Int64s, steps: int) -> tuple[Int64s, Int64s]:
    """Where each play's followers start and stop, and how many followers each item has in all.

    The first is (plays, 2), with an item's rows together from its place in `plays`.
    """
    followers, pairs = np.empty((len(values), 2), np.int64), np.zeros(len(plays) - 1, np.int64)
    cursor = plays.copy()
    for row in range(len(sessions) - 1):
        for at in range(sessions[row], sessions[row + 1]):
            item, stop = values[at], min(at + 1 + steps, sessions[row + 1])
            followers[cursor[item], 0], followers[cursor[item], 1] = at + 1, stop
            cursor[item] += 1
            pairs[item] += stop - at - 1
    return followers, pairs


@kernel
def _add_rules(
    before: Rules, new: tuple[Int64s, Int64s, Int32s, Int64s], room: int, sums: Int64s, lengths: Int64s
) -> tuple[Int32s, Int64s]:
    """The items and scores of the first rows, whose `lengths` it writes. `sums` is left all zeros.

    `new` is (where each item's plays start among the followers, followers, sessions' values, weights).
    """
    plays, followers, values, weights = new
    items, scores, end = np.empty(room, np.int32), np.empty(room, np.int64), 0
    for row in range(len(lengths)):
        start = end
        for at in range(before.offsets[row], before.offsets[row + 1]):
            item = items[np.uint64(end)] = before.items[np.uint64(at)]
            sums[np.uint32(item)], end = before.scores[np.uint64(at)], end + 1
        for play in range(plays[row], plays[row + 1]):
            first, stop = followers[play]
            for step in range(stop - first):
                item = values[np.uint64(first + step)]
                if sums[np.uint32(item)] == 0:
                    items[np.uint64(end)], end = item, end + 1
                sums[np.uint32(item)] += weights[np.uint64(step)]
        for at in range(start, end):
            scores[at], sums[items[at]] = sums[items[at]], 0
        lengths[row] = end - start
    return items[:end], scores[:end]
