"""Collocated artists, greatest hits: an item's plays times its artist's similarity to the query's."""

import numpy as np

from recloop_recommenders.algorithms.counting import ONE, CountingModel, as_sets, in_pieces, sparse
from recloop_recommenders.compiled import in_parallel, kernel
from recloop_recommenders.protocol import Queries, Ranking
from recloop_recommenders.ranking import offer, rank_rows
from recloop_schemas.data.arrays import EMPTY, Flags, Floats, Int32s, Int64s, Ragged, UInt64s, offsets_of
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.errors import InputError
from recloop_schemas.settings.algorithms import CaghSettings

SPARE = 10
"""Places that a shortlist has beyond the playlist's, for items tied with its last."""
MOST_ARTISTS = 5000
"""In one session. Their pairs take 1 GB."""


class Cagh(CountingModel):
    """An item with no artist is never recommended, and says nothing as part of a query."""

    def __init__(self, settings: CaghSettings) -> None:
        self._settings = settings

    def check(self, catalogue: Catalogue) -> None:
        catalogue.require_artists(self._settings.name)

    def _forget(self, catalogue: Catalogue) -> None:
        self._artist_of = catalogue.artists
        self._artists = int(self._artist_of.max()) + 1
        self._plays = np.zeros(len(catalogue), np.int64)
        # (artists, artists): sessions that hold both. The diagonal has each artist's sessions.
        self._together = sparse(Ragged.of([[]] * self._artists), self._artists)

    def _learn(self, sessions: Ragged) -> None:
        for piece in in_pieces(sessions, 1 << 23):
            self._plays += np.bincount(piece.values, minlength=len(self._plays))
            holds = sparse(artists := self._artists_in(piece), self._artists)
            if (most := artists.lengths.max()) > MOST_ARTISTS:
                raise InputError(
                    f"cagh pairs up the artists of a session, and one has {most:,}, above the limit of "
                    f"{MOST_ARTISTS:,}; cut the sessions with --fixed-length or --gap-minutes"
                )
            self._together += holds.T.tocsr() @ holds
        self._sessions_with = self._together.diagonal()
        self._kept: dict[int, tuple[Flags, Int32s, Floats]] = {}
        played = np.flatnonzero((self._artist_of != EMPTY) & (self._plays > 0))
        hits = played[np.lexsort((-self._plays[played], self._artist_of[played]))].astype(np.int32)
        per_artist = np.bincount(self._artist_of[hits], minlength=self._artists)
        self._hits = offsets_of(per_artist), hits, self._plays[hits].astype(np.float64)

    def recommend(self, queries: Queries, length: int) -> Ranking:
        """Queries with one artist differ only in their ties, so they share that artist's shortlist."""
        asked, (playlists, kept) = self._artists_in(queries.sessions), Ranking.blank(len(queries), length)
        single = np.flatnonzero(asked.lengths == 1)
        artists = asked.values[asked.offsets[single]].astype(np.int64)
        items, scores = self._shortlists(artists, length + SPARE)
        # A tie that runs from the playlist's last place off the end of the shortlist may have more members.
        enough = (scores[artists, -1] == 0) | (scores[artists, -1] < scores[artists, length - 1])
        single, artists = single[enough], artists[enough]
        starts = artists * items.shape[1]
        stops = starts + np.count_nonzero(scores[artists], axis=1)
        playlists[single], kept[single] = rank_rows(
            starts, stops, items.ravel(), scores.ravel(), queries.ties[single], length
        )
        others = np.delete(np.arange(len(queries)), single)
        playlists[others], kept[others] = self._best(asked.take(others), queries.ties[others], length)
        kept /= ONE
        return Ranking(playlists, kept)

    def _shortlists(self, artists: Int64s, length: int) -> tuple[Int32s, Floats]:
        """(all artists, length): the best items and their scores, filled in for at least these artists."""
        if length not in self._kept:
            shape = self._artists, length
            self._kept[length] = np.zeros(self._artists, np.bool_), np.empty(shape, np.int32), np.empty(shape)
        known, items, scores = self._kept[length]
        new = np.unique(artists[~known[artists]]).astype(np.int32)
        items[new], scores[new] = self._best(
            Ragged.from_padded(new[:, None]), np.zeros(len(new), np.uint64), length
        )
        known[new] = True
        return items, scores

    def _best(self, artists: Ragged, ties: UInt64s, length: int) -> tuple[Int32s, Floats]:
        items, scores = Ranking.blank(len(ties), length)
        together = self._together.indptr, self._together.indices, self._together.data, self._sessions_with

        def answer(rows: slice) -> None:
            queries = artists.offsets[rows.start :], artists.values, ties[rows]
            _recommend(queries, together, self._hits, self._settings.own_artist, items[rows], scores[rows])

        in_parallel(len(ties), answer)
        return items, scores

    def _artists_in(self, sessions: Ragged) -> Ragged:
        return as_sets(Ragged(sessions.offsets, self._artist_of[sessions.values]), self._artists)


@kernel
def _recommend(
    queries: tuple[Int64s, Int32s, UInt64s],
    together: tuple[Int32s, Int32s, Int64s, Int64s],
    hits: tuple[Int64s, Int32s, Floats],
    own_artist: bool,
    playlists: Int32s,
    scores: Floats,
) -> None:
    offsets, artists, ties = queries
    starts, partners, counts, sessions_with = together
    weights, similar = np.zeros(len(sessions_with), np.int64), np.empty(len(sessions_with) + 1, np.int32)
    for row in range(len(ties)):
        query = artists[offsets[row] : offsets[row + 1]]
        found = _weigh(query, starts, partners, counts, sessions_with, own_artist, weights, similar)
        _rank_hits(similar[:found], weights, hits, ties[row], playlists[row], scores[row])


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
    hits: tuple[Int64s, Int32s, Floats],
    tie: np.uint64,
    playlist: Int32s,
    scores: Floats,
) -> None:
    """Goes down each artist's hits until they can no longer make the playlist. Zeroes `weights` again."""
    offsets, items, plays = hits
    hashes, filled = np.empty(len(playlist), np.uint64), 0
    for artist in similar:
        for at in range(offsets[artist], offsets[artist + 1]):
            score = plays[at] * weights[artist]
            if score < scores[-1]:
                break
            filled = offer(playlist, scores, hashes, filled, items[at], score, tie)
        weights[artist] = 0
