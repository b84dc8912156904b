"""A user's object behind the protocols of the built-in parts. It reads the log, and can never change it."""

import dataclasses
import inspect
import traceback
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from recloop_recommenders.context import Context, RerankContext
from recloop_recommenders.plugins.validation import (
    checked_choice,
    checked_playlists,
    checked_ranking,
    checked_weights,
)
from recloop_recommenders.protocol import Queries, Ranking, TrainingLog
from recloop_schemas.data.arrays import Flags, Int32s, Ragged, UInt64s, read_only
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.errors import RecloopError

MOST_HISTORY_CELLS = 1 << 24
"""A batch is halved while its `history()` would be larger, as one very long real session would make it."""


class Adapter:
    def __init__(self, plugin: Any, name: str) -> None:
        self._plugin, self._name = plugin, name
        self.deterministic = bool(getattr(plugin, "deterministic", True))

    def _call(self, method: str, *arguments: Any, **keywords: Any) -> Any:
        try:
            return getattr(self._plugin, method)(*arguments, **keywords)
        except RecloopError:
            raise
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise RecloopError(
                f"{self._name} failed at {place.filename}:{place.lineno}: {type(error).__name__}: {error}"
            ) from error


class _LearningAdapter(Adapter):
    """A plug-in with no `update` is fitted anew each night."""

    def fit(self, log: TrainingLog) -> None:
        self._catalogue = log.catalogue
        self._call("fit", read_only_view(log))

    def update(self, log: TrainingLog) -> None:
        self._call("update" if _takes(self._plugin, "update", 1) else "fit", read_only_view(log))


class CheckedRecommender(_LearningAdapter):
    def __init__(self, plugin: Any, name: str) -> None:
        super().__init__(plugin, name)
        self.personal = bool(getattr(plugin, "personal", False))

    def recommend(self, queries: Queries, length: int) -> Ranking:
        answer = self._call("recommend", read_only_view(queries), length)
        return checked_ranking(answer, queries, length, len(self._catalogue), self._name)


class CheckpointedRecommender(CheckedRecommender):
    def weights(self) -> Mapping[str, NDArray[Any]]:
        return checked_weights(self._call("weights"), self._name)

    def restore(self, catalogue: Catalogue, weights: Mapping[str, NDArray[Any]]) -> None:
        self._catalogue = catalogue
        self._call("restore", catalogue, weights)


class CheckedReranker(Adapter):
    def rerank(self, pool: Int32s, length: int, context: RerankContext) -> Int32s:
        def answer(rows: slice, part: RerankContext) -> Int32s:
            given = self._call("rerank", pool[rows].copy(), length, read_only_view(part))
            return checked_playlists(given, len(part.seeds), length, len(part.catalogue), self._name)

        return np.concatenate([answer(*batch) for batch in batches(context)])


class LearningReranker(CheckedReranker, _LearningAdapter):
    """One that has `fit`."""


class CheckedChoice(Adapter):
    def __init__(self, plugin: Any, name: str) -> None:
        super().__init__(plugin, name)
        self._by_keyword = "context" in inspect.signature(plugin.choose).parameters
        self.reads_context = self._by_keyword or not _takes(plugin, "choose", 3)

    def choose(self, playlists: Int32s, slots: Int32s, keys: UInt64s, context: Context) -> Flags:
        def answer(rows: slice, part: Context) -> Flags:
            *arguments, part = read_only_view([playlists[rows], slots[rows], keys[rows], part])
            if self._by_keyword:
                given = self._call("choose", *arguments, context=part)
            else:
                given = self._call("choose", *arguments, *[part] * self.reads_context)
            return checked_choice(given, playlists[rows], slots[rows], self._name)

        parts = batches(context) if self.reads_context else [(slice(None), context)]
        return np.concatenate([answer(*part) for part in parts])


def checked_recommender(plugin: Any, name: str) -> CheckedRecommender:
    keeps_weights = _takes(plugin, "weights", 0) and _takes(plugin, "restore", 2)
    return (CheckpointedRecommender if keeps_weights else CheckedRecommender)(plugin, name)


def checked_reranker(plugin: Any, name: str) -> CheckedReranker:
    return (LearningReranker if _takes(plugin, "fit", 1) else CheckedReranker)(plugin, name)


def _takes(plugin: Any, method: str, arguments: int) -> bool:
    """Whether the plug-in has such a method. It may have one of that name for a purpose of its own."""
    try:
        inspect.signature(getattr(plugin, method, None)).bind(*[None] * arguments)  # type: ignore[arg-type]
    except TypeError:
        return False
    except ValueError:  # A compiled method may not tell its signature.
        pass
    return True


ContextT = TypeVar("ContextT", bound=Context)


def batches(context: ContextT, first: int = 0) -> Iterator[tuple[slice, ContextT]]:
    rows = len(context.seeds)
    if rows <= 1 or context.history_cells() <= MOST_HISTORY_CELLS:
        yield slice(first, first + rows), context
    else:
        yield from batches(context.span(slice(0, rows // 2)), first)
        yield from batches(context.span(slice(rows // 2, rows)), first + rows // 2)


def read_only_view(value: Any) -> Any:
    """Views that refuse writes. The arrays are the log's own, and a sort in place would change it."""
    if isinstance(value, np.ndarray):
        return read_only(value)
    if isinstance(value, list):
        return [read_only_view(part) for part in value]
    if isinstance(value, TrainingLog | Queries | Context | Ragged):
        return type(value)(
            **{field.name: read_only_view(getattr(value, field.name)) for field in dataclasses.fields(value)}
        )
    return value
