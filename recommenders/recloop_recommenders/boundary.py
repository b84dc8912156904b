"""Checks on all that comes back from the user's own code or server, before it can reach the log."""

import dataclasses
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from recloop_recommenders.protocol import Queries, TrainingLog
from recloop_recommenders.rerankers import RerankContext
from recloop_schemas.arrays import EMPTY, Flags, Int32s, Ragged, UInt64s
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


def _read_only(value: Any) -> Any:
    """Views that refuse writes. The arrays are the log's own, and a sort in place would change it."""
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    elif isinstance(value, list):
        value = [_read_only(part) for part in value]
    elif isinstance(value, TrainingLog | Queries | RerankContext | Ragged):
        fields = {field.name: _read_only(getattr(value, field.name)) for field in dataclasses.fields(value)}
        value = type(value)(**fields)
    return value


class _Guarded:
    def __init__(self, plugin: Any, name: str) -> None:
        self._plugin, self._name = plugin, name

    def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return method(*arguments)
        except RecloopError:
            raise
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise RecloopError(
                f"{self._name} failed at {place.filename}:{place.lineno}: {type(error).__name__}: {error}"
            ) from error


class CheckedRecommender(_Guarded):
    """A plug-in with no `update` is fitted anew each night."""

    def __init__(self, plugin: Any, name: str) -> None:
        super().__init__(plugin, name)
        self.personal = bool(getattr(plugin, "personal", False))
        self.deterministic = bool(getattr(plugin, "deterministic", True))

    def fit(self, log: TrainingLog) -> None:
        self._items = len(log.catalogue)
        self._call(self._plugin.fit, _read_only(log))

    def update(self, log: TrainingLog) -> None:
        self._call(getattr(self._plugin, "update", self._plugin.fit), _read_only(log))

    def recommend(self, queries: Queries, length: int) -> Int32s:
        answer = self._call(self._plugin.recommend, _read_only(queries), length)
        return checked_playlists(answer, len(queries), length, self._items, self._name)


class CheckedReranker(_Guarded):
    def rerank(self, pool: Int32s, length: int, context: RerankContext) -> Int32s:
        answer = self._call(self._plugin.rerank, pool, length, _read_only(context))
        return checked_playlists(answer, len(pool), length, len(context.catalogue), self._name)


class CheckedChoice(_Guarded):
    def choose(self, playlists: Int32s, slots: Int32s, keys: UInt64s) -> Flags:
        chosen = np.asarray(self._call(self._plugin.choose, *_read_only([playlists, slots, keys])))
        if chosen.shape != playlists.shape or chosen.dtype != np.bool_:
            raise RecloopError(
                f"{self._name} must return booleans of shape {playlists.shape}, "
                f"not {chosen.dtype} of {chosen.shape}"
            )
        if (chosen & (playlists == EMPTY)).any():
            raise RecloopError(f"{self._name} chose an empty slot of a playlist")
        if (chosen.sum(axis=1) > slots).any():
            raise RecloopError(f"{self._name} chose more items than a listener has slots")
        return np.ascontiguousarray(chosen)
