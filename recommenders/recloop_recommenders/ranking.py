"""The one way in which scores become a playlist: best first, ties by hash, and only then the cut."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from recloop_recommenders.compiled import in_parallel, inline_kernel, kernel
from recloop_recommenders.draws import mix
from recloop_recommenders.protocol import Ranking
from recloop_schemas.data.arrays import Floats, Int32s, Int64s, UInt64s


@inline_kernel
def offer(
    playlist: Int32s, scores: NDArray[Any], hashes: UInt64s, filled: int, item: Any, score: Any, tie: Any
) -> int:
    """Put `item` where it belongs among the `filled` best so far, if anywhere, and return the new count.

    `scores` and `hashes` are scratch space as long as `playlist`, kept in step with it.
    """
    last = len(playlist) - 1
    if filled <= last or score >= scores[last]:
        hashed = mix(tie, item)
        if filled <= last or score > scores[last] or hashed < hashes[last]:
            at = min(filled, last)
            while at > 0 and (
                score > scores[at - 1] or (score == scores[at - 1] and hashed < hashes[at - 1])
            ):
                playlist[at], scores[at], hashes[at] = playlist[at - 1], scores[at - 1], hashes[at - 1]
                at -= 1
            playlist[at], scores[at], hashes[at] = item, score, hashed
            filled = min(filled + 1, last + 1)
    return filled


@kernel
def rank(items: Int32s, scores: NDArray[Any], tie: Any, playlist: Int32s) -> NDArray[Any]:
    """Write the best of `items` into `playlist`, and give their scores. `scores[i]` belongs to `items[i]`."""
    kept, hashes = np.empty(len(playlist), scores.dtype), np.empty(len(playlist), np.uint64)
    filled = 0
    for at in range(len(items)):
        filled = offer(playlist, kept, hashes, filled, items[at], scores[at], tie)
    return kept[:filled]


@inline_kernel
def write_scores(best: NDArray[Any], one: float, scores: Floats) -> None:
    """Turn what `rank` gave into floats. `one` is the number that stands for a score of 1."""
    for at in range(len(best)):
        scores[at] = best[at] * (1 / one)


def rank_rows(
    starts: NDArray[Any],
    stops: NDArray[Any],
    items: Int32s,
    scores: NDArray[Any],
    ties: UInt64s,
    length: int,
    one: float = 1,
) -> tuple[Int32s, Floats]:
    """A playlist and its scores for each tie seed, from its own stretch of `items` and `scores`."""
    playlists, kept = Ranking.blank(len(ties), length)
    bounds = np.column_stack([starts, stops]).astype(np.int64)

    def answer(rows: slice) -> None:
        _rank_rows(bounds[rows], items, scores, float(one), ties[rows], playlists[rows], kept[rows])

    in_parallel(len(ties), answer)
    return playlists, kept


@kernel
def _rank_rows(
    bounds: Int64s,
    items: Int32s,
    scores: NDArray[Any],
    one: float,
    ties: UInt64s,
    playlists: Int32s,
    kept: Floats,
) -> None:
    for row, (start, stop) in enumerate(bounds):
        write_scores(rank(items[start:stop], scores[start:stop], ties[row], playlists[row]), one, kept[row])
