"""A pipeline that learns from uploads and answers requests. It knows the contract, but nothing of the web."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_recommenders.context import Past
from recloop_recommenders.draws import tie_seeds, training_seed
from recloop_recommenders.pipeline import Pipeline
from recloop_recommenders.protocol import Queries, TrainingLog
from recloop_recommenders.remote import wire
from recloop_recommenders.remote.ids import ItemIds
from recloop_schemas.data.arrays import EMPTY, Int32s, Ragged
from recloop_schemas.data.dataset import CATALOGUE_LAYOUT, Catalogue
from recloop_schemas.settings.run import MAX_PLAYLIST_LENGTH


class ConflictError(Exception):
    """The request names a night or version that the server does not have."""


class Served:
    """Bad requests raise `ValueError` and change nothing."""

    def __init__(self, pipeline: Pipeline, log: TrainingLog, past: Past, length: int) -> None:
        """`pipeline` has been trained on `log`. `length` is for requests that name none."""
        self._pipeline, self._log, self._past, self._ids = pipeline, log, past, ItemIds(log.catalogue)
        pipeline.shares_answers, model, self.length = False, pipeline.model, length
        traits = {
            name: getattr(model, name) for name in ("personal", "deterministic") if hasattr(model, name)
        }
        self.state = wire.ServerState(night=log.night, version="served", arrow=True, catalogue=True, **traits)
        self._uploaded: tuple[int, str] | None = None
        self._expected: dict[str, Catalogue] = {}

    def expect(self, items: pa.Table, version: str) -> None:
        """Use these items, and not only those played, when night 0 comes with this version."""
        if pc.count_distinct(items["item"]).as_py() < len(items) or len(items.columns) < 3:
            raise ValueError("a catalogue has each item once, with its artist and release_round")
        artists = pc.if_else(pc.equal(items["artist"], ""), None, items["artist"])
        self._expected = {version: _catalogue_of(items["item"], artists, items["release_round"].to_numpy())}

    def accept(
        self,
        upload: pa.Table,
        night: int,
        version: str,
        previous: str | None,
        unchanged: int,
        rounds: int = 0,
    ) -> Callable[[], None] | None:
        """The training that this upload calls for, to be run before the next; None if it is a repeat."""
        if (night, version) == self._uploaded and not self.state.error:
            return None
        if self.state.training:
            raise ConflictError("another night is being learned; a server follows one run at a time")
        if night and (night - 1, previous) != (self.state.night, self.state.version):
            raise self._conflict(night - 1, previous)
        if "artists" in upload.column_names:
            counts = (pc.list_value_length(upload[name]) for name in ("items", "artists"))
            if not np.array_equal(*counts):
                raise ValueError("each session needs as many artists as items")
        catalogue = self._log.catalogue if night else self._expected.get(version) or _catalogue(upload)
        ids, kept = self._ids if night else ItemIds(catalogue), unchanged if night else 0
        fresh = ids.number(upload["items"])
        if kept > len(self._log) or not fresh.lengths.all():
            raise ValueError(f"sessions may not be empty, and at most {len(self._log)} can be unchanged")
        listeners = (
            upload["listener"].to_numpy() if "listener" in upload.column_names else np.arange(len(fresh))
        )
        owners = [self._log.listeners[:kept], listeners.astype(np.int32)]
        parts, seed = [self._log.sessions.span(0, kept), fresh], self._pipeline.seed
        count = self._log.listener_count if night else int(listeners.max(initial=-1)) + 1
        log = TrainingLog(catalogue, parts, night, kept, owners, training_seed(seed, night), count, rounds)
        if not night:
            # Another run takes over, and it brings its own reranker and playlist settings.
            self._pipeline = Pipeline(self._pipeline.model, seed, shares_answers=False)
        self._uploaded = night, version
        self.state = self.state.model_copy(
            update={"night": None, "version": None, "training": True, "error": None}
        )

        def train() -> None:
            outcome: dict[str, object] = {"night": night, "version": version}
            try:
                self._pipeline.learn(log)
                self._log, self._ids, self._past = log, ids, self._past if night else Past(catalogue, fresh)
            except Exception as error:
                outcome = {"error": str(error) or type(error).__name__}
            self.state = self.state.model_copy(update=outcome | {"training": False})

        return train

    def playlists(
        self, requests: pa.Table, night: int | None, version: str | None, length: int, scored: bool = False
    ) -> pa.Table:
        state = self.state
        if state.night is None or night not in (None, state.night) or version not in (None, state.version):
            raise self._conflict(night, version)
        sessions, given = self._ids.number(requests["query"]), requests.column_names
        if not sessions.lengths.all():
            raise ValueError("an empty query")
        ties = np.array(requests["tie"]) if "tie" in given else tie_seeds(self._pipeline.seed, sessions)
        listeners = np.array(requests["listener"]) if "listener" in given else None
        if self._pipeline.reranker:
            if length > MAX_PLAYLIST_LENGTH:
                raise ValueError(f"a reranked playlist has at most {MAX_PLAYLIST_LENGTH} items")
            if listeners is not None and not ((listeners >= 0) & (listeners < len(self._past.real))).all():
                raise ValueError(f"an unknown listener; they are numbered 0 to {len(self._past.real) - 1}")
        items, scores, *_ = self._pipeline.playlists(
            Queries(sessions, ties, listeners, scored), length, self._past
        )
        columns = {"playlist": self._ids.spell(Ragged.from_padded(items))}
        if scored and scores is not None:
            values = scores[items != EMPTY]
            columns["scores"] = pa.ListArray.from_arrays(
                columns["playlist"].offsets, pa.array(values, mask=np.isinf(values))
            )
        return pa.table(columns)

    def _conflict(self, night: int | None, version: str | None) -> ConflictError:
        return ConflictError(
            f"this needs night {night} (version {version}), and the server has night {self.state.night} "
            f"(version {self.state.version}); it was restarted, or another run is using it"
        )


def _catalogue(upload: pa.Table) -> Catalogue:
    """Unless some are held back, all items are played in the real log, so night 0 implies the catalogue."""
    items = pc.list_flatten(upload["items"])
    artists = (
        pc.list_flatten(upload["artists"])
        if "artists" in upload.column_names
        else pa.nulls(len(items), pa.string())
    )
    if not len(items) or items.null_count or len(artists) != len(items):
        raise ValueError("night 0 needs plays, each with an item, and with one artist if artists are given")
    table = (
        pa.table({"item_id": items, "artist_id": artists})
        .group_by("item_id")
        .aggregate([("artist_id", "min")])
    )
    table = table.sort_by("item_id")
    return _catalogue_of(table["item_id"], table["artist_id_min"])


def _catalogue_of(
    items: pa.ChunkedArray, artists: pa.ChunkedArray, rounds: Int32s | None = None
) -> Catalogue:
    rest = [pa.nulls(len(items), field.type) for field in list(CATALOGUE_LAYOUT)[2:]]
    return Catalogue(pa.table([items, artists, *rest], CATALOGUE_LAYOUT), rounds)
