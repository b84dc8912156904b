"""A model that learns from uploads and answers requests. It knows the contract, but nothing of the web."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_recommenders.draws import tie_seeds
from recloop_recommenders.http import wire
from recloop_recommenders.http.ids import ItemIds
from recloop_recommenders.protocol import Queries, Recommender, TrainingLog
from recloop_schemas.arrays import Ragged
from recloop_schemas.dataset import CATALOGUE_LAYOUT, Catalogue


class ConflictError(Exception):
    """The request names a night or version that the server does not have."""


class Served:
    """Bad requests raise `ValueError` and change nothing."""

    def __init__(self, model: Recommender, log: TrainingLog, seed: int) -> None:
        """`model` has been trained on `log`. `seed` breaks ties for requests that bring no tie seeds."""
        self._model, self._log, self._seed, self._ids = model, log, seed, ItemIds(log.catalogue)
        traits = {
            name: getattr(model, name) for name in ("personal", "deterministic") if hasattr(model, name)
        }
        self.state = wire.ServerState(night=log.night, version="served", arrow=True, **traits)
        self._uploaded: tuple[int, str] | None = None

    def accept(
        self, upload: pa.Table, night: int, version: str, previous: str | None, unchanged: int
    ) -> Callable[[], None] | None:
        """The training that this upload calls for, to be run before the next; None if it is a repeat."""
        if (night, version) == self._uploaded and not self.state.error:
            return None
        if self.state.training:
            raise ConflictError("another night is being learned; a server follows one run at a time")
        if night and (night - 1, previous) != (self.state.night, self.state.version):
            raise self._conflict(night - 1, previous)
        catalogue = self._log.catalogue if night else _catalogue(upload)
        ids, kept = self._ids if night else ItemIds(catalogue), unchanged if night else 0
        fresh = ids.number(upload["items"])
        if kept > len(self._log) or not fresh.lengths.all():
            raise ValueError(f"sessions may not be empty, and at most {len(self._log)} can be unchanged")
        listeners = (
            upload["listener"].to_numpy() if "listener" in upload.column_names else np.arange(len(fresh))
        )
        owners = [self._log.listeners[:kept], listeners.astype(np.int32)]
        log = TrainingLog(catalogue, [self._log.sessions.span(0, kept), fresh], night, kept, owners)
        self._uploaded = night, version
        self.state = self.state.model_copy(
            update={"night": None, "version": None, "training": True, "error": None}
        )

        def train() -> None:
            outcome: dict[str, object] = {"night": night, "version": version}
            try:
                (self._model.update if night else self._model.fit)(log)
                self._log, self._ids = log, ids
            except Exception as error:
                outcome = {"error": str(error) or type(error).__name__}
            self.state = self.state.model_copy(update=outcome | {"training": False})

        return train

    def playlists(self, requests: pa.Table, night: int | None, version: str | None, length: int) -> pa.Table:
        state = self.state
        if state.night is None or night not in (None, state.night) or version not in (None, state.version):
            raise self._conflict(night, version)
        sessions, given = self._ids.number(requests["query"]), requests.column_names
        if not sessions.lengths.all():
            raise ValueError("an empty query")
        ties = np.array(requests["tie"]) if "tie" in given else tie_seeds(self._seed, sessions)
        queries = Queries(sessions, ties, np.array(requests["listener"]) if "listener" in given else None)
        playlists = Ragged.from_padded(self._model.recommend(queries, length)) if len(queries) else sessions
        return pa.table({"playlist": self._ids.spell(playlists)})

    def _conflict(self, night: int | None, version: str | None) -> ConflictError:
        return ConflictError(
            f"this needs night {night} (version {version}), and the server has night {self.state.night} "
            f"(version {self.state.version}); it was restarted, or another run is using it"
        )


def _catalogue(upload: pa.Table) -> Catalogue:
    """Every item is played in the real log, so night 0 implies the catalogue."""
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
    rest = [pa.nulls(len(table), field.type) for field in list(CATALOGUE_LAYOUT)[2:]]
    return Catalogue(pa.table([table["item_id"], table["artist_id_min"], *rest], CATALOGUE_LAYOUT))
