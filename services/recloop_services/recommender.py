"""The recommender retrains each night, and answers seeds with playlists."""

import numpy as np

from recloop_recommenders.answering import Answerer
from recloop_recommenders.draws import Purpose, listener_keys
from recloop_recommenders.editing import append_new, without
from recloop_recommenders.evaluation import prefix_batches
from recloop_recommenders.protocol import Notify, Queries
from recloop_recommenders.registry import build_padding, build_recommender, build_reranker
from recloop_recommenders.rerankers import RerankContext
from recloop_schemas.arrays import Int32s, Ragged, UInt64s
from recloop_schemas.blocks import Topic
from recloop_schemas.components import PoolSettings
from recloop_schemas.events import Answers, Questions, Recommendations, Seeds
from recloop_schemas.schedule import Step
from recloop_services.nights import Nights
from recloop_services.state import RunState
from recloop_streams.checkpoints import Checkpoints

PURPOSES = {"round": Purpose.PLAYLIST, "probe": Purpose.PROBE, "accuracy": Purpose.ACCURACY}


class RecommenderService:
    follows: tuple[Topic, ...] = ("control", "history", "listens")

    def __init__(
        self, state: RunState, checkpoints: Checkpoints | None = None, notify: Notify = lambda _: None
    ) -> None:
        self._state, self._settings = state, state.settings
        self.model = build_recommender(state.settings, notify)
        self.machine: str = getattr(self.model, "machine", "")
        self._reranker = build_reranker(state.settings.rerank)
        padding = build_padding(state.settings.playlist.padding)
        self._nights = [
            Nights(self.model, state, checkpoints),
            *([Nights(padding, state)] if padding else []),
        ]
        self._answerers: list[Answerer] = []

    def is_ready(self, request: Seeds | Questions) -> bool:
        return self._state.is_ready(
            Step.of(request), listens=True, exposure=self._state.schedule.publishes_exposure
        )

    def handle(self, request: Seeds | Questions) -> Recommendations | Answers:
        self.retrain(request.night)
        header = request.header() | {"machine": self.machine}
        del header["night"]
        columns = dict(zip(request.layout.names, request.columns(), strict=True))
        # What is random in a probe or the accuracy test is the same at every iteration.
        number = request.number if request.kind == "round" else 0
        if isinstance(request, Seeds):
            keys = listener_keys(self._settings.seed, PURPOSES[request.kind], number, request.listener)
            playlists = self._playlists(request.seed, keys, request.listener, self._settings.playlist.length)
            return Recommendations(**header, **columns, playlist=playlists)
        asked = request.block * self._state.schedule.block_rows + np.arange(request.rows, dtype=np.int32)
        keys = listener_keys(self._settings.seed, PURPOSES[request.kind], number, asked)
        length = max(self._settings.playlist.length, self._settings.accuracy.length)
        batches = prefix_batches(self._state.dataset.test.plays, request.session, request.prefix_length)
        answers = [self._playlists(queries, keys[rows], None, length) for rows, queries in batches]
        return Answers(**header, **columns, playlist=Ragged.concat(answers))

    def retrain(self, night: int) -> None:
        """Bring the model to this night, if it is not there yet."""
        if night > self._nights[0].night:
            self._answerers = []
            for nights in self._nights:
                nights.reach(night)
            items = len(self._state.dataset.catalogue)
            self._answerers = [Answerer(nights.model, items, self._settings.seed) for nights in self._nights]

    def _playlists(self, seeds: Ragged, keys: UInt64s, listeners: Int32s | None, length: int) -> Ragged:
        """The model's best, less the seed if so set, reranked, cut and padded."""
        state, rerank, exclude_seed = self._state, self._settings.rerank, self._settings.playlist.exclude_seed

        def best(answerer: Answerer, count: int) -> Int32s:
            queries = Queries(seeds, keys, listeners)
            if not exclude_seed:
                return answerer.answer(queries, count)
            spare = int(seeds.lengths.max(initial=1))
            return without(answerer.answer(queries, count + spare), seeds.offsets, seeds.values, count)

        def played() -> Int32s:
            return (
                np.empty((len(seeds), 0), np.int32)
                if listeners is None
                else state.simulated.by_listener.of(listeners)
            )

        model, *padding = self._answerers
        playlists = best(model, length + (rerank.extra if isinstance(rerank, PoolSettings) else 0))
        if self._reranker:
            context = RerankContext(
                state.dataset.catalogue, seeds, keys, state.exposure, played, exclude_seed
            )
            playlists = self._reranker.rerank(playlists, length, context)
        for answerer in padding:
            playlists = append_new(playlists, best(answerer, length))
        return Ragged.from_padded(playlists)
