"""The recommender retrains each night, and answers seeds with playlists."""

import numpy as np

from recloop_recommenders.draws import Purpose, listener_keys
from recloop_recommenders.evaluation import prefix_batches
from recloop_recommenders.pipeline import Answer, Pipeline
from recloop_recommenders.playlist_ops import ranking_kept
from recloop_recommenders.protocol import Notify, Queries
from recloop_schemas.data.arrays import Int32s, Ragged, UInt64s
from recloop_schemas.events.blocks import Topic
from recloop_schemas.events.schedule import Step
from recloop_schemas.events.types import Answers, Questions, Recommendations, Seeds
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
        self.pipeline = Pipeline.of(state.settings, notify)
        self._nights = Nights(self.pipeline, state, checkpoints)

    def is_ready(self, request: Seeds | Questions) -> bool:
        return self._state.is_ready(
            Step.of(request), listens=True, exposure=self._state.schedule.publishes_exposure
        )

    def handle(self, request: Seeds | Questions) -> Recommendations | Answers:
        self.retrain(request.night)
        header = request.header() | {"machine": self.pipeline.machine}
        del header["night"]
        columns = dict(zip(request.layout.names, request.columns(), strict=True))
        # What is random in a probe or the accuracy test is the same at every iteration.
        number = request.number if request.kind == "round" else 0
        if isinstance(request, Seeds):
            keys = listener_keys(self._settings.seed, PURPOSES[request.kind], number, request.listener)
            answer = self._answer(request.seed, keys, request.listener, self._settings.playlist.length)
            kept = np.full(request.rows, np.nan, np.float32)
            if request.kind == "probe" and self.pipeline.reranker:
                kept = ranking_kept(answer.items, answer.pool, len(self._state.dataset.catalogue))
            return Recommendations(**header, **columns, playlist=Ragged.from_padded(answer.items), kept=kept)
        asked = request.block * self._state.schedule.block_rows + np.arange(request.rows, dtype=np.int32)
        keys = listener_keys(self._settings.seed, PURPOSES[request.kind], number, asked)
        length = max(self._settings.playlist.length, self._settings.accuracy.length)
        batches = prefix_batches(self._state.dataset.test.plays, request.session, request.prefix_length)
        answers = [self._answer(queries, keys[rows], None, length) for rows, queries in batches]
        playlists = Ragged.concat([Ragged.from_padded(answer.items) for answer in answers])
        return Answers(
            **header, **columns, playlist=playlists, personal=any(answer.personal for answer in answers)
        )

    def retrain(self, night: int) -> None:
        """Bring the model to this night, if it is not there yet."""
        self._nights.reach(night)

    def _answer(self, seeds: Ragged, keys: UInt64s, listeners: Int32s | None, length: int) -> Answer:
        return self.pipeline.playlists(Queries(seeds, keys, listeners), length, self._state.past)
