"""Checks on all that comes back from the user's own code or server, before it can reach the log."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recloop_recommenders.protocol import Queries, Ranking
from recloop_schemas.data.arrays import EMPTY, Flags, Int32s
from recloop_schemas.errors import RecloopError


def checked_playlists(answer: Any, rows: int, length: int, items: int, source: str) -> Int32s:
    """A padded matrix or one list per row, as a (rows, length) matrix of distinct catalogue items."""

    def refuse(fault: str) -> RecloopError:
        return RecloopError(f"{source} returned {fault}")

    if not isinstance(answer, np.ndarray):
        try:
            lists = [list(playlist) for playlist in answer]
            width = max(1, *map(len, lists), length)
            answer = np.array([playlist + [EMPTY] * (width - len(playlist)) for playlist in lists]).reshape(
                -1, width
            )
        except (TypeError, ValueError):
            raise refuse(f"a {type(answer).__name__} that is not a list of playlists") from None
    if answer.ndim != 2 or len(answer) != rows:
        raise refuse(f"playlists of shape {answer.shape} for {rows} queries")
    if answer.shape[1] > length:
        raise refuse(f"a playlist of {answer.shape[1]} items where at most {length} were asked for")
    if answer.size and answer.dtype.kind not in "iu":
        raise refuse(f"{answer.dtype} values where item numbers are expected")
    if (unknown := answer[(answer < EMPTY) | (answer >= items)]).size:
        raise refuse(f"the unknown item {unknown[0]}; items are numbered 0 to {items - 1}")
    playlists = np.full((rows, length), EMPTY, np.int32)
    playlists[:, : answer.shape[1]] = answer
    if ((playlists[:, :-1] == EMPTY) & (playlists[:, 1:] != EMPTY)).any():
        raise refuse(f"a playlist with an item after an empty slot ({EMPTY})")
    ordered = np.sort(playlists, axis=1)
    if (twice := ordered[:, 1:][(ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != EMPTY)]).size:
        raise refuse(f"a playlist that holds item {twice[0]} twice")
    return playlists


def checked_ranking(answer: Any, queries: Queries, length: int, items: int, source: str) -> Ranking:
    """Playlists, or the pair (playlists, scores). Scores that nobody will read are not looked at."""
    given, scores = answer if _is_pair(answer) else (answer, None)
    playlists = checked_playlists(given, len(queries), length, items, source)
    if scores is None or not queries.scored:
        return Ranking(playlists, None)
    filled = playlists != EMPTY
    try:
        if not isinstance(scores, np.ndarray):
            scores = [[*row, *[np.nan] * (length - len(row))] for row in scores]
        scores = np.asarray(scores, np.float64)
        scores = np.pad(scores, ((0, 0), (0, length - scores.shape[-1])), constant_values=np.nan)
    except (TypeError, ValueError, IndexError):
        scores = None
    if scores is None or scores.shape != playlists.shape or not np.isfinite(scores[filled]).all():
        raise RecloopError(f"{source} returned scores that are not one finite number for each item")
    return Ranking(playlists, scores)


def checked_choice(answer: Any, playlists: Int32s, slots: Int32s, source: str) -> Flags:
    chosen = np.asarray(answer)
    if chosen.shape != playlists.shape or chosen.dtype != np.bool_:
        raise RecloopError(
            f"{source} must return booleans of shape {playlists.shape}, not {chosen.dtype} of {chosen.shape}"
        )
    if (chosen & (playlists == EMPTY)).any():
        raise RecloopError(f"{source} chose an empty slot of a playlist")
    if (chosen.sum(axis=1) > slots).any():
        raise RecloopError(f"{source} chose more items than a listener has slots")
    return np.ascontiguousarray(chosen)


def checked_weights(answer: Any, source: str) -> dict[str, NDArray[Any]]:
    if isinstance(answer, Mapping) and all(isinstance(name, str) for name in answer):
        with suppress(TypeError, ValueError):
            weights = {name: np.asarray(values) for name, values in answer.items()}
            if not any(array.dtype.hasobject for array in weights.values()):
                return weights
    raise RecloopError(f"weights() of {source} must return numpy arrays by name, since nothing is pickled")


def _is_pair(answer: Any) -> bool:
    """A tuple of two playlists is no such pair: its first member holds items, and not rows."""
    if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[0], Sequence | np.ndarray)):
        return False
    return len(answer[0]) > 0 and isinstance(answer[0][0], Iterable)
