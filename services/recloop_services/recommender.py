"""The recommender retrains each night, and answers seeds with playlists."""

from dataclasses import replace
from typing import Any

import numpy as np

from recloop_recommenders.context import Past
from recloop_recommenders.draws import Purpose, listener_keys
from recloop_recommenders.evaluation import prefix_batches
from recloop_recommenders.pipeline import Pipeline
from recloop_recommenders.playlist_ops import ranking_kept
from recloop_recommenders.protocol import Notify, Queries
from recloop_schemas.data.arrays import EMPTY, Ragged
from recloop_schemas.events.blocks import Topic
from recloop_schemas.events.schedule import Step
from recloop_schemas.events.types import Answers, Questions, Recommendations, Seeds
from recloop_services.nights import Nights
from recloop_services.state import RunState
from recloop_streams.checkpoints import Checkpoints

PURPOSES = {"round": Purpose.PLAYLIST, "probe": Purpose.PROBE}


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
        past = self._state.past(number or self._state.schedule.rounds_before(Step.of(request)))
        if isinstance(request, Questions):
            return Answers(**header, **columns, **self._answers(request, past))
        keys = listener_keys(self._settings.seed, PURPOSES[request.kind], number, request.listener)
        queries = Queries(request.seed, keys, self._state.real.people.of_listeners[request.listener])
        answer = self.pipeline.playlists(queries, self._settings.playlist.length, past)
        kept = np.full(request.rows, np.nan, np.float32)
        if request.kind == "probe" and self.pipeline.reranker:
            kept = ranking_kept(answer.items, answer.pool, len(past.catalogue))
        return Recommendations(**header, **columns, playlist=Ragged.from_padded(answer.items), kept=kept)

    def retrain(self, night: int) -> None:
        """Bring the model to this night, if it is not there yet."""
        self._nights.reach(night)

    def _answers(self, request: Questions, past: Past) -> dict[str, Any]:
        """A held-out session is asked as its user, if that is somebody with a history."""
        asked = request.block * self._state.schedule.block_rows + np.arange(request.rows, dtype=np.int32)
        keys = listener_keys(self._settings.seed, Purpose.ACCURACY, 0, asked)
        users = self._state.real.people.of_held_out
        length = max(self._settings.playlist.length, self._settings.accuracy.length)
        playlists, personal = np.empty((request.rows, length), np.int32), False
        for rows, prefixes in prefix_batches(
            self._state.dataset.test.plays, request.session, request.prefix_length
        ):
            queries = Queries(prefixes, keys[rows], askers := users[request.session[rows]])
            known, unknown = np.flatnonzero(askers != EMPTY), np.flatnonzero(askers == EMPTY)
            for own, part in (
                (known, queries.take(known)),
                (unknown, replace(queries.take(unknown), listeners=None)),
            ):
                answer = self.pipeline.playlists(part, length, past)
                playlists[rows.start + own], personal = answer.items, personal or answer.personal
        nobody = (users[: self._settings.accuracy.sessions] == EMPTY).all()
        return {"playlist": Ragged.from_padded(playlists), "unexercised": bool(personal and nobody)}
