"""The built-in taste model: each play repeats or discovers, and stays with the artist or moves on."""

import numpy as np

from recloop_listeners.taste import chain_kernels as kernels
from recloop_listeners.taste.chain_kernels import CLASSES, STATES, Tables
from recloop_listeners.taste.protocol import TasteLog
from recloop_recommenders.compiled import in_parallel
from recloop_recommenders.context import Context
from recloop_schemas.data.arrays import (
    EMPTY,
    Flags,
    Floats,
    Int32s,
    Int64s,
    Ragged,
    Spans,
    offsets_of,
    read_only,
)
from recloop_schemas.data.taste_report import ChainParameters

POPULARITY_UNIT, RECENCY_UNIT = 1 << 10, 1 << 32


class Chain:
    """Its rates are counted on the log.

    `parameters` are the few numbers that `calibration` has to search for.
    """

    def __init__(self, parameters: ChainParameters) -> None:
        self.parameters = parameters
        self._released: tuple[Flags | None, ChainParameters, Tables] | None = None

    def fit(self, log: TasteLog) -> None:
        self._plays, artists, self._released = log.plays, log.catalogue.artists_or_items, None
        by_artist = offsets_of(np.bincount(artists)), np.argsort(artists, kind="stable").astype(np.int32)
        unweighted = np.zeros(0, np.int64)
        transitions = np.zeros((len(log.histories), STATES, CLASSES), np.int32)
        self._counted = Tables(
            *(artists, *by_artist, unweighted, unweighted, *_successors(log.histories, artists)),
            *(unweighted, 0.0, 1.0, transitions, np.zeros((STATES, CLASSES))),
        )
        tables, longest = self.tables(log.catalogue.released(0)), int(log.histories.lengths.max(initial=0))
        kernels.count_transitions(
            tables, kernels.new_memory(tables, longest), log.histories.offsets, log.histories.values
        )
        pooled = transitions.sum(axis=0) + 1.0  # so that no class is ever ruled out
        self._counted.pooled[:] = pooled / pooled.sum(axis=1, keepdims=True)

    def tables(self, released: Flags | None = None) -> Tables:
        """Under the present parameters, for a time at which these items are out, or all."""
        if (
            self._released is None
            or self._released[0] is not released
            or self._released[1] != self.parameters
        ):
            parameters, counted = self.parameters, self._counted
            popularity = _fixed((self._plays + 0.5) ** parameters.popularity, POPULARITY_UNIT)
            popularity *= True if released is None else released
            tables = counted._replace(
                popularity=popularity,
                reach=offsets_of(popularity[counted.tracks]),
                recency=_fixed(np.arange(parameters.memory, 0, -1.0) ** -parameters.recency, RECENCY_UNIT),
                succession=float(parameters.succession),
                repeat_odds=float(parameters.repeat_odds),
            )
            self._released = released, parameters, tables
        return self._released[2]

    def draw(self, counts: Int32s, context: Context) -> Ragged:
        tables, people, offsets = self.tables(context.released), _people(context), offsets_of(counts)
        plays, past = np.empty(offsets[-1], np.int32), _past(context)

        def work(rows: slice) -> None:
            memory = kernels.new_memory(tables, counts[rows].max())
            own = tuple(part.span(rows) for part in past)
            kernels.draw(tables, memory, people[rows], own, context.keys[rows], offsets[rows.start :], plays)

        in_parallel(len(counts), work)
        return Ragged(offsets, plays)

    def appeal(self, playlists: Int32s, context: Context) -> Floats:
        tables, people, chances = self.tables(context.released), _people(context), np.zeros(playlists.shape)
        past = _past(context)

        def work(rows: slice) -> None:
            own = tuple(part.span(rows) for part in past)
            kernels.probabilities(
                tables, kernels.new_memory(tables, 0), people[rows], own, playlists[rows], chances[rows]
            )

        in_parallel(len(playlists), work)
        return np.divide(chances, self.parameters.typical_chance, out=chances)


def _people(context: Context) -> Int32s:
    assert context.listeners is not None, "nobody listens in the accuracy test"
    return context.listeners


def _past(context: Context) -> tuple[Spans, ...]:
    """All read-only, since a kernel can loop only over parts of one type."""
    parts = context.history_spans(), context.played_spans(), context.seeds.spans()
    return tuple(
        Spans(read_only(part.starts), read_only(part.stops), read_only(part.values)) for part in parts
    )


def _fixed(weights: Floats, unit: int) -> Int64s:
    return np.maximum(1, np.rint(weights * unit)).astype(np.int64)


def _successors(histories: Ragged, artists: Int32s) -> tuple[Int64s, Int32s, Int64s]:
    """How often each item was followed by each item of another artist."""
    following = np.append(histories.values[1:], EMPTY)
    following[histories.offsets[1:] - 1] = EMPTY
    items, following = histories.values.astype(np.int64), following[: len(histories.values)]
    moves = (following != EMPTY) & (artists[items] != artists[following])
    pairs, counts = np.unique(items[moves] * len(artists) + following[moves], return_counts=True)
    offsets = offsets_of(np.bincount(pairs // len(artists), minlength=len(artists)))
    return offsets, (pairs % len(artists)).astype(np.int32), counts
