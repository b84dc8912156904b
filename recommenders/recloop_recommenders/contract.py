"""Tests that every recommender, reranker and choice model must pass, built-in or not.

Subclass one in a pytest file and say how to make your object:

    class TestMine(RecommenderContract):
        def make(self):
            return Mine()
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from recloop_recommenders.context import ChoiceContext, Context, Past, RerankContext
from recloop_recommenders.draws import Purpose, listener_keys, tie_seeds
from recloop_recommenders.plugins.adapters import (
    CheckedChoice,
    CheckedRecommender,
    CheckedReranker,
    checked_recommender,
    checked_reranker,
)
from recloop_recommenders.protocol import Checkpointed, Learner, Queries, TrainingLog
from recloop_schemas.data.arrays import EMPTY, Flags, Int32s, Ragged, UInt64s
from recloop_schemas.data.dataset import CATALOGUE_LAYOUT, Catalogue

ITEMS, ROWS = 60, 40
TURNS = 12
"""How often an object is asked, to see whether it keeps state."""
KEEPS_STATE = (
    "it answers differently after other requests, so a resumed run would differ from an unbroken one"
)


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


def made_up_pools(rows: int, width: int) -> Int32s:
    """Rows of every length from empty to full."""
    rng = np.random.default_rng(0)
    pools = np.array([rng.permutation(ITEMS)[:width] for _ in range(rows)], np.int32)
    pools[np.arange(width) >= np.arange(rows)[:, None]] = EMPTY
    return pools


class Contract:
    def make(self) -> Any:
        """A new object to test."""
        raise NotImplementedError


class RecommenderContract(Contract):
    """Every answer here also passes the checks at the boundary: right shape, known items, no repeats."""

    def fitted(self, sessions: Ragged | None = None, items: int = ITEMS) -> CheckedRecommender:
        model = checked_recommender(self.make(), type(self).__name__)
        model.fit(TrainingLog(catalogue_of(items), [sessions or _sessions(200, 0)]))
        return model

    def ask(self, model: CheckedRecommender, queries: Ragged, length: int = 10) -> Int32s:
        asked = Queries(queries, tie_seeds(0, queries), queries.values[queries.offsets[:-1]], scored=True)
        return model.recommend(asked, length).items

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

    def test_an_answer_does_not_depend_on_what_was_asked_before(self) -> None:
        """`resume` starts with a new object, which has not seen the earlier queries."""
        model, queries = self.fitted(), _sessions(40, 1)
        first = self.ask(model, queries)
        for turn in range(TURNS):
            self.ask(model, _sessions(40, turn))
            assert not model.deterministic or np.array_equal(self.ask(model, queries), first), KEEPS_STATE

    def test_a_model_restored_from_its_weights_goes_on_as_the_original(self) -> None:
        model, restored = self.fitted(), checked_recommender(self.make(), type(self).__name__)
        assert isinstance(model, Checkpointed) == isinstance(restored, Checkpointed)
        if isinstance(model, Checkpointed) and isinstance(restored, Checkpointed):
            restored.restore(
                catalogue_of(ITEMS), {name: array.copy() for name, array in model.weights().items()}
            )
            night = TrainingLog(catalogue_of(ITEMS), [_sessions(200, 0), _sessions(50, 1)], 1, unchanged=200)
            for trained_on in (False, True):
                if trained_on:
                    model.update(night)
                    restored.update(night)
                same = np.array_equal(self.ask(model, _sessions(40, 3)), self.ask(restored, _sessions(40, 3)))
                assert same or not model.deterministic, "weights() must hold all that the model has learned"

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
            model = self.fitted(Ragged.of(sessions), items=3)
            assert self.ask(model, Ragged.of([[0], [2, 1]])).shape == (2, 10)


def made_up_past(*, first_round: bool = False) -> Past:
    if first_round:
        return Past(catalogue_of(ITEMS), _sessions(200, 0))
    rng = np.random.default_rng(1)
    played = rng.integers(ITEMS, size=(ROWS, 30), dtype=np.int32)
    exposure = rng.integers(50, size=ITEMS, dtype=np.int32)
    return Past(
        catalogue_of(ITEMS),
        _sessions(200, 0),
        3,
        Ragged.from_padded(played).spans,
        exposure,
        3 * exposure.astype(np.int64),
    )


def made_up_context(past: Past, turn: int = 0) -> Context:
    keys = listener_keys(0, Purpose.PLAYLIST, turn + 1, listeners := np.arange(ROWS, dtype=np.int32))
    return Context(past, _sessions(ROWS, turn + 2), keys, listeners)


class RerankerContract(Contract):
    def fitted(self) -> CheckedReranker:
        reranker = checked_reranker(self.make(), type(self).__name__)
        if isinstance(reranker, Learner):
            reranker.fit(TrainingLog(catalogue_of(ITEMS), [_sessions(200, 0)]))
        return reranker

    def rerank(self, reranker: CheckedReranker, given: Context, rows: slice = slice(0, ROWS)) -> Int32s:
        pools = made_up_pools(ROWS, 20)
        scores = np.where(pools == EMPTY, -np.inf, np.linspace(2, -1, 20))
        context = RerankContext(given._past, given.seeds, given.keys, given.listeners, False, lambda: scores)
        return reranker.rerank(pools[rows], 10, context.span(rows))

    def test_works_before_anything_was_shown_or_played(self) -> None:
        assert (
            self.rerank(self.fitted(), made_up_context(made_up_past(first_round=True)))[-1] != EMPTY
        ).any()

    def test_works_in_the_accuracy_test_where_no_listener_asks(self) -> None:
        assert (
            self.rerank(self.fitted(), replace(made_up_context(made_up_past()), _listeners=None))[-1] != EMPTY
        ).any()

    def test_a_pool_gets_the_same_playlist_alone_and_in_a_batch(self) -> None:
        reranker, context = self.fitted(), made_up_context(made_up_past())
        alone = [self.rerank(self.fitted(), context, slice(row, row + 1))[0] for row in range(ROWS)]
        assert not reranker.deterministic or np.array_equal(self.rerank(reranker, context), alone)

    def test_a_playlist_does_not_depend_on_what_was_asked_before(self) -> None:
        """`resume` starts with a new object, which has not seen the earlier pools."""
        used = self.fitted()
        for turn in range(TURNS):
            context = made_up_context(made_up_past(), turn)
            same = np.array_equal(self.rerank(used, context), self.rerank(self.fitted(), context))
            assert same or not used.deterministic, KEEPS_STATE


class ChoiceContract(Contract):
    def new(self) -> CheckedChoice:
        return CheckedChoice(self.make(), type(self).__name__)

    def choose(
        self, choice: CheckedChoice, context: Context, rows: slice = slice(0, ROWS), width: int = 20
    ) -> Flags:
        slots = (np.arange(ROWS, dtype=np.int32) * 7) % 11
        playlists = np.ascontiguousarray(made_up_pools(ROWS, 20)[rows, :width])
        appeal = np.where(playlists == EMPTY, 0, playlists % 7 / 3)
        own = context.span(rows)
        return choice.choose(
            playlists,
            slots[rows],
            own.keys,
            ChoiceContext(own._past, own.seeds, own.keys, own.listeners, appeal),
        )

    def test_plays_something(self) -> None:
        assert self.choose(self.new(), made_up_context(made_up_past(first_round=True))).any()

    def test_a_playlist_gets_the_same_listens_alone_and_in_a_batch(self) -> None:
        """Alone, a playlist also comes without the empty slots that longer ones in its batch would cause."""
        context = made_up_context(made_up_past())
        together = self.choose(self.new(), context)
        for row in range(ROWS):
            assert np.array_equal(
                self.choose(self.new(), context, slice(row, row + 1), row)[0], together[row, :row]
            )

    def test_listens_do_not_depend_on_what_was_asked_before(self) -> None:
        """`resume` may start with a new object, and each replica on Kafka has its own."""
        used = self.new()
        for turn in range(TURNS):
            context = made_up_context(made_up_past(), turn)
            assert np.array_equal(self.choose(used, context), self.choose(self.new(), context)), KEEPS_STATE
