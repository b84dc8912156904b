"""From queries to playlists. `run`, `evaluate`, `tune` and `serve` all answer through this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from recloop_recommenders.algorithms.baselines import Random
from recloop_recommenders.context import Past, RerankContext
from recloop_recommenders.playlist_ops import append_new, only, scores_of, without
from recloop_recommenders.protocol import (
    Checkpointed,
    Demanding,
    Learner,
    Notify,
    Queries,
    Ranking,
    Recommender,
    Reranker,
    TrainingLog,
)
from recloop_recommenders.query_cache import QueryCache
from recloop_recommenders.registry import build_padding, build_recommender, build_reranker
from recloop_schemas.data.arrays import EMPTY, Flags, Floats, Int32s
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.settings.rerankers import PoolSettings
from recloop_schemas.settings.run import Settings


class Answer(NamedTuple):
    items: Int32s
    scores: Floats | None
    pool: Int32s
    """The model's own best items."""
    personal: bool = False
    """Whether the model or the reranker went by who asks."""


@dataclass(eq=False)
class Pipeline:
    """The model's best items, less the seed if so set, reranked, cut and padded."""

    model: Recommender
    seed: int = 0
    exclude_seed: bool = False
    reranker: Reranker | None = None
    extra: int = 0
    """Items that the reranker's pool has beyond the playlist's length."""
    reads_scores: bool = False
    """Whether the reranker may."""
    padding: Recommender | None = None
    shares_answers: bool = True
    """Whether equal queries share one answer. Otherwise the model gets each query's own tie seed."""
    _caches: dict[int, QueryCache] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, settings: Settings, notify: Notify = lambda _: None) -> Self:
        """Untrained. Building it imports the plug-ins that the settings name."""
        rerank = settings.rerank
        return cls(
            build_recommender(settings, notify),
            settings.seed,
            settings.playlist.exclude_seed,
            build_reranker(settings),
            rerank.extra if isinstance(rerank, PoolSettings) else 0,
            rerank.reads_scores,
            build_padding(settings.playlist.padding),
        )

    @property
    def deterministic(self) -> bool:
        return all(getattr(part, "deterministic", True) for part in (self.model, self.reranker))

    @property
    def machine(self) -> str:
        return getattr(self.model, "machine", "")

    @property
    def helpers(self) -> list[Learner]:
        """The parts that learn, beside the model."""
        return [part for part in (self.reranker, self.padding) if isinstance(part, Learner)]

    def check(self, catalogue: Catalogue) -> None:
        """Refuse a catalogue that lacks what a part needs."""
        for part in (self.model, self.reranker):
            if isinstance(part, Demanding):
                part.check(catalogue)

    def learn(self, log: TrainingLog, *, model: bool = True) -> None:
        """Train on the log of night 0, or of the next night. A restored model can be left out."""
        self._caches.clear()
        for learner in [self.model, *self.helpers] if model else self.helpers:
            (learner.update if log.night else learner.fit)(log)

    def restore(self, catalogue: Catalogue, weights: Mapping[str, NDArray[Any]]) -> None:
        assert isinstance(self.model, Checkpointed)
        self._caches.clear()
        self.model.restore(catalogue, weights)

    def playlists(self, queries: Queries, length: int, past: Past) -> Answer:
        """`queries.ties` are each asker's random key. Scores come only with `queries.scored`."""
        if not len(queries):
            items, no_scores = Ranking.blank(0, length)
            return Answer(items, no_scores, items)
        asked = replace(queries, scored=queries.scored or self.reads_scores)
        pool, ranking = self._best(self.model, asked, length + self.extra, past)

        def scores(items: Int32s) -> Floats:
            assert asked.scored, "a reranker that reads scores must say so in its entry"
            return scores_of(items, ranking.items, np.ascontiguousarray(ranking.scores_or_ranks()))

        # The random model is asked for each listener too, and yet knows none of them.
        playlists = pool
        personal = getattr(self.model, "personal", False) and not isinstance(self.model, Random)
        if self.reranker:
            context = RerankContext(
                past,
                queries.sessions,
                queries.ties,
                queries.listeners,
                self.exclude_seed,
                lambda: scores(pool),
            )
            playlists = self.reranker.rerank(pool, length, context)
            if past.holds_back:
                playlists = only(Ranking(playlists, None), past.released, length).items
            personal |= context.was_personal
        if self.padding:
            spare, _ = self._best(self.padding, replace(queries, scored=False), length, past)
            playlists = append_new(playlists, spare)
        return Answer(playlists, scores(playlists) if queries.scored else None, pool, personal)

    def _best(self, model: Recommender, queries: Queries, count: int, past: Past) -> tuple[Int32s, Ranking]:
        """The best `count` items that may be recommended, and the answer that they were taken from."""
        recommend, seeds = model.recommend, queries.sessions
        if self.shares_answers:
            cache = QueryCache(model, len(past.catalogue), self.seed)
            recommend = self._caches.setdefault(id(model), cache).recommend
        if past.holds_back:
            recommend = partial(_released_only, recommend, past.released)
        if not self.exclude_seed:
            ranking = recommend(queries, count)
            return ranking.items, ranking
        ranking = recommend(queries, count + int(seeds.lengths.max()))
        return without(ranking.items, seeds.offsets, seeds.values, count), ranking


def _released_only(
    recommend: Callable[[Queries, int], Ranking],
    released: Flags,
    queries: Queries,
    length: int,
    asked: int = 0,
) -> Ranking:
    """Drops the items that are not released yet, and asks for twice as many if a playlist falls short."""
    answer = recommend(queries, asked := asked or length)
    if released[answer.items[answer.items != EMPTY]].all() and asked == length:
        return answer
    ranking = only(answer, released, length)
    if len(short := np.flatnonzero((ranking.items[:, -1] == EMPTY) & (answer.items[:, -1] != EMPTY))):
        more = _released_only(recommend, released, queries.take(short), length, 2 * asked)
        ranking.items[short] = more.items
        if ranking.scores is not None:
            ranking.scores[short] = more.scores
    return ranking
