"""A dataset as events of the `history` topic, and back."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from recloop_schemas.data.arrays import Ragged, offsets_of
from recloop_schemas.data.dataset import CATALOGUE_LAYOUT, Catalogue, Dataset, RealSessions
from recloop_schemas.events.blocks import Block, Series, digest_of
from recloop_schemas.events.types import Items, Plays, Sessions

BLOCK_BYTES = 1 << 20

BlockT = TypeVar("BlockT", bound=Block)


def cut(event: type[BlockT], header: Mapping[str, Any], table: pa.Table) -> list[BlockT]:
    """A table as a series of blocks that are small enough for Kafka."""
    parts = list(_halves(table))
    return [
        event.from_arrow({**header, "block": n, "blocks": len(parts)}, part) for n, part in enumerate(parts)
    ]


def history_events(dataset: Dataset) -> list[Block]:
    catalogue = dataset.catalogue.table.append_column("release_round", [dataset.catalogue.rounds])
    events: list[Block] = [*cut(Items, {}, catalogue.add_column(0, "item", [_numbers(len(catalogue))]))]
    for split, sessions in (("train", dataset.train), ("test", dataset.test)):
        numbers = _numbers(len(sessions))
        events += cut(
            Sessions,
            {"kind": split},
            pa.table({"session": numbers, "session_id": sessions.ids, "user": sessions.users}),
        )
        events += cut(
            Plays, {"kind": split}, plays_table(sessions.plays).append_column("time", [sessions.times])
        )
    return events


def plays_table(plays: Ragged) -> pa.Table:
    session, position = plays.owners().astype(np.int32), (plays.positions() + 1).astype(np.int32)
    return pa.table({"session": session, "position": position, "item": plays.values})


def data_hash(history: Sequence[Block]) -> str:
    """Equal for equal catalogues and sessions, whatever files they came from."""
    digests = (digest_of(blocks) for _, blocks in groupby(history, lambda block: block.series))
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def dataset_from(history: Mapping[Series, Sequence[Any]]) -> Dataset:
    """The dataset, from the blocks of each series of `HISTORY`."""

    def sessions(split: str) -> RealSessions:
        whose = Sessions.join(history[Series("sessions", split, 0)])
        plays = Plays.join(history[Series("plays", split, 0)])
        return RealSessions(
            whose.session_id,
            Ragged(offsets_of(np.bincount(plays.session)), plays.item),
            plays.time,
            whose.user,
        )

    items = Items.join(history[Series("items", "train", 0)])
    catalogue = Catalogue(pa.table(items.to_arrow()).select(CATALOGUE_LAYOUT.names), items.release_round)
    return Dataset(catalogue, sessions("train"), sessions("test"))


def _numbers(count: int) -> np.ndarray[Any, Any]:
    return np.arange(count, dtype=np.int32)


def _halves(table: pa.Table) -> Iterator[pa.Table]:
    if table.nbytes <= BLOCK_BYTES or len(table) <= 1:
        yield table
    else:
        yield from _halves(table[: len(table) // 2])
        yield from _halves(table[len(table) // 2 :])
