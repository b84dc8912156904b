"""A run's log as it stood at one moment, and the SQL that reads its files."""

import glob
import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import duckdb

from recloop_analytics.definitions import literal
from recloop_schemas.events.blocks import Series
from recloop_schemas.events.schedule import HISTORY, Step
from recloop_schemas.events.types import EVENT_TYPES
from recloop_streams.folder import STARTED, RunFolder, file_name, side_by_side

SOURCES = {
    "log_items": ("items", "train"),
    "log_train_sessions": ("sessions", "train"),
    "log_train_plays": ("plays", "train"),
    "log_test_sessions": ("sessions", "test"),
    "log_test_plays": ("plays", "test"),
    "log_seeds": ("seeds", "round"),
    "log_recommendations": ("recommendations", "round"),
    "log_listens": ("listens", "round"),
    "log_probes": ("recommendations", "probe"),
    "log_answers": ("answers", "accuracy"),
}
"""The name and kind of the series behind each `log_` view."""


@dataclass(frozen=True)
class Snapshot:
    """Steps that close later are not seen, so that all views agree while the run goes on."""

    folder: RunFolder
    steps: tuple[Step, ...]
    _checked: set[Series] = field(default_factory=set, init=False, compare=False)

    @classmethod
    def of(cls, folder: RunFolder, rounds: int | None = None) -> Self:
        """The steps closed by now, or those of them that a run of only `rounds` rounds would have."""
        steps = folder.closed()
        if rounds is not None:
            steps = [step for step, _ in zip(steps, folder.schedule.steps(rounds), strict=False)]
        return cls(folder, tuple(steps))

    @property
    def rounds(self) -> int:
        return sum(step.kind == "round" for step in self.steps)

    @property
    def iterations(self) -> int:
        """How many are finished: an iteration counts once its probe and its accuracy test have closed."""
        last = "accuracy" if self.folder.started.questions else "probe"
        return sum(step.kind == last for step in self.steps)

    def fingerprint(self) -> str:
        """A hash of the settings, the data and everything in these steps."""
        logged = [STARTED, *(series for step in self.steps for series in self.folder.schedule.series(step))]
        hashes = (checksums.content for checksums in self.folder.all_checksums(logged).values())
        return hashlib.sha256("".join(hashes).encode()).hexdigest()

    def constants(self) -> dict[str, str]:
        """What stands for each `$name` in the SQL files that is no view."""
        started, settings = self.folder.started, self.folder.started.settings
        return {
            "iteration_count": literal(self.iterations),
            "catalogue_size": f"{started.items}::bigint",
            "listener_count": f"{started.listeners}::bigint",
            "playlist_length": literal(settings.playlist.length),
            "day_length": literal(settings.retraining.every),
            "accuracy_length": literal(settings.accuracy.length),
            "recall_counts": literal(settings.accuracy.recall),
            "is_reranked": literal(settings.rerank.name != "none"),
            "has_releases": literal(settings.releases.wanted),
            "history_by_user": literal(settings.listening.history == "user"),
            "sessions_grow": literal(settings.listening.sessions == "growing"),
        }

    def source(self, view: str, root: Path, connection: duckdb.DuckDBPyConnection) -> str:
        """A query for one of `SOURCES`, read through the link `root`. Its files are checked first."""
        name, kind = SOURCES[view]
        history = [series for series in HISTORY if (series.name, series.kind) == (name, kind)]
        all_series = history or [Series(name, *step) for step in self.steps if step.kind == kind]
        empty = connection.from_arrow(EVENT_TYPES[name].layout.empty_table())  # type: ignore[attr-defined]
        columns = ", ".join(
            f"null::{kind} as {c}" for c, kind in zip(empty.columns, empty.types, strict=True)
        )
        if not all_series:
            return f"select 0 as number, {columns} limit 0"
        side_by_side(self._check, [series for series in all_series if series not in self._checked])
        paths = ", ".join(literal(glob.escape(str(root / file_name(series)))) for series in all_series)
        rows = f"read_parquet([{paths}], hive_partitioning = false, union_by_name = true)"
        # The file's name ends in its number and `.parquet`. A filter on the number thus skips whole files.
        number = "" if history else "filename[-12:-9]::integer as number, "
        # The view has every column of the event, whichever the files have.
        return f"(select {columns} limit 0) union all by name select {number}* from {rows}"

    def _check(self, series: Series) -> None:
        self.folder.checked(series)
        self._checked.add(series)
