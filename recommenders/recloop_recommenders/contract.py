"""Tests that every recommender, reranker and choice model must pass, built-in or not.

Subclass one in a pytest file and say how to make your object:

    class TestMine(RecommenderContract):
        def make(self):
            return Mine()
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from recloop_recommenders.boundary import CheckedChoice, CheckedRecommender, CheckedReranker
from recloop_recommenders.draws import Purpose, listener_keys, tie_seeds
from recloop_recommenders.protocol import Queries, TrainingLog
from recloop_recommenders.rerankers import RerankContext
from recloop_schemas.arrays import EMPTY, Int32s, Ragged, UInt64s
from recloop_schemas.dataset import CATALOGUE_LAYOUT, Catalogue

ITEMS = 60


def catalogue_of(items: int, per_artist: int = 4) -> Catalogue:
    """A made-up catalogue in which each run of `per_artist` items shares an artist."""
    rows = [
        {"item_id": f"{n:06d}", "artist_id": f"a{n // per_artist}", "attributes": []} for n in range(items)
    ]
    return Catalogue(pa.Table.from_pylist(rows, CATALOGUE_LAYOUT))


def _sessions(count: int, seed: int) -> Ragged:
    """Sessions of 1 to 8 plays that keep to a stretch of the catalogue."""
    rng = np.random.default_rng(seed)
    return Ragged.of(
        ((rng.integers(ITEMS) + rng.integers(12, size=rng.integers(1, 9))) % ITEMS).tolist()
        for _ in range(count)
    )


def _keys(rows: int) -> UInt64s:
    return listener_keys(0, Purpose.PLAYLIST, 1, np.arange(rows, dtype=np.int32))


def _pools(rows: int, width: int) -> Int32s:
    """Rows of every length from empty to full."""
    rng = np.random.default_rng(0)
    pools = np.array([rng.permutation(ITEMS)[:width] for _ in range(rows)], np.int32)
    pools[np.arange(width) >= np.arange(rows)[:, None]] = EMPTY
    return pools


class _Contract:
    def make(self) -> Any:
        """A new object to test."""
        raise NotImplementedError


class RecommenderContract(_Contract):
    """Every answer here also passes the checks at the boundary: right shape, known items, no repeats."""

    def fitted(self, sessions: Ragged | None = None, items: int = ITEMS) -> CheckedRecommender:
        model = CheckedRecommender(self.make(), type(self).__name__)
        model.fit(TrainingLog(catalogue_of(items), [sessions or _sessions(200, 0)]))
        return model

    def ask(self, model: CheckedRecommender, queries: Ragged, length: int = 10) -> Int32s:
        return model.recommend(
            Queries(queries, tie_seeds(0, queries), queries.values[queries.offsets[:-1]]), length
        )

    def test_answers_queries_of_any_length(self) -> None:
        queries = Ragged.of([[3], [3, 4], [5, 5, 5], [n % ITEMS for n in range(500)]])
        assert (self.ask(self.fitted(), queries)[:, 0] != EMPTY).any()

    def test_a_query_gets_the_same_playlist_alone_and_in_a_batch(self) -> None:
        model, queries = self.fitted(), _sessions(40, 1)
        alone = [self.ask(model, queries.span(row, row + 1))[0] for row in range(len(queries))]
        assert not model.deterministic or np.array_equal(self.ask(model, queries), alone)

    def test_a_shorter_playlist_is_the_start_of_a_longer_one(self) -> None:
        model, queries = self.fitted(), _sessions(40, 1)
        longer = self.ask(model, queries, ITEMS + 10)
        assert not model.deterministic or np.array_equal(self.ask(model, queries, 5), longer[:, :5])

    def test_the_same_nights_give_the_same_playlists(self) -> None:
        def after_two_nights(ask_between: bool) -> Int32s:
            model, parts = self.fitted(), [_sessions(200, 0)]
            for night in (1, 2):
                if ask_between:
                    self.ask(model, _sessions(10, 9))
                parts = [*parts, _sessions(50, night)]
                model.update(TrainingLog(catalogue_of(ITEMS), parts, night, unchanged=150 + 50 * night))
            return self.ask(model, _sessions(40, 3))

        same = np.array_equal(after_two_nights(False), after_two_nights(True))
        assert same or not self.fitted().deterministic

    def test_copes_with_sessions_that_are_replaced_at_night(self) -> None:
        model, real = self.fitted(), _sessions(200, 0)
        model.update(TrainingLog(catalogue_of(ITEMS), [real, _sessions(50, 1)], 1, unchanged=200))
        model.update(TrainingLog(catalogue_of(ITEMS), [real, _sessions(20, 2)], 2, unchanged=200))
        assert (self.ask(model, _sessions(40, 3)) != EMPTY).any()

    def test_runs_on_awkward_logs(self) -> None:
        logs: list[Sequence[Sequence[int]]] = [
            [[0], [1], [0, 1, 2]],
            [[0, 1], [1, 2]],
            [[n % 3 for n in range(500)]],
            [[0], [1], [2]],
        ]
        for sessions in logs:
            assert self.ask(self.fitted(Ragged.of(sessions), items=3), Ragged.of([[0], [2, 1]])).shape == (
                2,
                10,
            )


class RerankerContract(_Contract):
    def rerank(self, rows: slice, *, first_round: bool = False) -> Int32s:
        pools, rng = _pools(40, 20), np.random.default_rng(1)
        played = rng.integers(ITEMS, size=(40, 0 if first_round else 30), dtype=np.int32)
        exposure = rng.integers(1 if first_round else 50, size=ITEMS, dtype=np.int32)
        seeds = _sessions(40, 2).span(rows.start, rows.stop)
        context = RerankContext(catalogue_of(ITEMS), seeds, _keys(40)[rows], exposure, lambda: played[rows])
        return CheckedReranker(self.make(), type(self).__name__).rerank(pools[rows], 10, context)

    def test_works_before_anything_was_shown_or_played(self) -> None:
        assert (self.rerank(slice(0, 40), first_round=True)[-1] != EMPTY).any()

    def test_a_pool_gets_the_same_playlist_alone_and_in_a_batch(self) -> None:
        alone = [self.rerank(slice(row, row + 1))[0] for row in range(40)]
        assert np.array_equal(self.rerank(slice(0, 40)), alone)


class ChoiceContract(_Contract):
    def choose(self, rows: slice, width: int = 20) -> Any:
        slots = (np.arange(40, dtype=np.int32) * 7) % 11
        playlists = np.ascontiguousarray(_pools(40, 20)[rows, :width])
        return CheckedChoice(self.make(), type(self).__name__).choose(playlists, slots[rows], _keys(40)[rows])

    def test_plays_something(self) -> None:
        assert self.choose(slice(0, 40)).any()

    def test_a_playlist_gets_the_same_listens_alone_and_in_a_batch(self) -> None:
        """Alone, a playlist also comes without the empty slots that longer ones in its batch would cause."""
        together = self.choose(slice(0, 40))
        for row in range(40):
            assert np.array_equal(self.choose(slice(row, row + 1), width=row)[0], together[row, :row])
