"""Collocated artists, greatest hits: an item scores its plays times its artist's similarity to the query's."""

import numpy as np

from recloop_recommenders.compiled import kernel, lanes, parallel_kernel, prange
from recloop_recommenders.counting import ONE, CountingModel, as_sets, in_pieces, sparse
from recloop_recommenders.protocol import Queries
from recloop_recommenders.ranking import offer
from recloop_schemas.arrays import EMPTY, Floats, Int32s, Int64s, Ragged, UInt64s, offsets_of
from recloop_schemas.components import CaghSettings
from recloop_schemas.dataset import Catalogue


class Cagh(CountingModel):
    """An item with no artist is never recommended, and says nothing as part of a query."""

    def __init__(self, settings: CaghSettings) -> None:
        self._settings = settings

    def _forget(self, catalogue: Catalogue) -> None:
        self._artist_of = catalogue.artists
        self._artists = int(self._artist_of.max()) + 1
        self._plays = np.zeros(len(catalogue), np.int64)
        # (artists, artists): sessions that hold both. The diagonal has each artist's sessions.
        self._together = sparse(Ragged.of([[]] * self._artists), self._artists)

    def _learn(self, sessions: Ragged) -> None:
        for piece in in_pieces(sessions, 1 << 23):
            self._plays += np.bincount(piece.values, minlength=len(self._plays))
            holds = sparse(self._artists_in(piece), self._artists)
            self._together += holds.T.tocsr() @ holds
        self._sessions_with = self._together.diagonal()
        hits = np.flatnonzero((self._artist_of != EMPTY) & (self._plays > 0))
        hits = hits[np.lexsort((-self._plays[hits], self._artist_of[hits]))].astype(np.int32)
        per_artist = np.bincount(self._artist_of[hits], minlength=self._artists)
        self._hits = offsets_of(per_artist), hits, self._plays[hits].astype(np.float64)

    def recommend(self, queries: Queries, length: int) -> Int32s:
        asked, together = self._artists_in(queries.sessions), self._together
        return _recommend(
            (asked.offsets, asked.values, queries.ties),
            (together.indptr, together.indices, together.data, self._sessions_with),
            self._hits,
            self._settings.own_artist,
            length,
            lanes(len(queries)),
        )

    def _artists_in(self, sessions: Ragged) -> Ragged:
        return as_sets(Ragged(sessions.offsets, self._artist_of[sessions.values]), self._artists)


@parallel_kernel
def _recommend(
    queries: tuple[Int64s, Int32s, UInt64s],
    together: tuple[Int32s, Int32s, Int64s, Int64s],
    hits: tuple[Int64s, Int32s, Floats],
    own_artist: bool,
    length: int,
    lanes: int,
) -> Int32s:
    offsets, artists, ties = queries
    starts, partners, counts, sessions_with = together
    hit_offsets, hit_items, hit_plays = hits
    playlists = np.full((len(ties), length), EMPTY, np.int32)
    for lane in prange(lanes):
        weights, similar = np.zeros(len(sessions_with), np.int64), np.empty(len(sessions_with) + 1, np.int32)
        for row in range(lane, len(ties), lanes):
            query = artists[offsets[row] : offsets[row + 1]]
            found = _weigh(query, starts, partners, counts, sessions_with, own_artist, weights, similar)
            _rank_hits(similar[:found], weights, hit_offsets, hit_items, hit_plays, ties[row], playlists[row])
    return playlists


@kernel
def _weigh(
    query: Int32s,
    starts: Int32s,
    partners: Int32s,
    counts: Int64s,
    sessions_with: Int64s,
    own_artist: bool,
    weights: Int64s,
    similar: Int32s,
) -> int:
    """Adds each artist's summed similarity to `weights`, and lists those that have any."""
    found = 0
    for artist in query:
        for at in range(starts[artist], starts[artist + 1]):
            other = np.uint32(partners[at])
            if own_artist or other != artist:
                similar[found] = other
                found += weights[other] == 0
                cosine = counts[at] / np.sqrt(sessions_with[artist] * sessions_with[other])
                weights[other] += np.int64(cosine * ONE + 0.5)
    return found


@kernel
def _rank_hits(
    similar: Int32s,
    weights: Int64s,
    offsets: Int64s,
    items: Int32s,
    plays: Floats,
    tie: np.uint64,
    playlist: Int32s,
) -> None:
    """Goes down each artist's hits until they can no longer make the playlist. Zeroes `weights` again."""
    scores, hashes, filled = np.zeros(len(playlist)), np.empty(len(playlist), np.uint64), 0
    for artist in similar:
        for at in range(offsets[artist], offsets[artist + 1]):
            score = plays[at] * weights[artist]
            if score < scores[-1]:
                break
            filled = offer(playlist, scores, hashes, filled, items[at], score, tie)
        weights[artist] = 0
