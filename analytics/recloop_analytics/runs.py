"""One run of a collection, and what is read from it beside the built-in metrics."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from recloop_analytics.arms import SessionScores
from recloop_analytics.database import Database, Member
from recloop_analytics.measures import Measure
from recloop_analytics.snapshot import Snapshot
from recloop_schemas.errors import InputError
from recloop_schemas.events.blocks import Series
from recloop_schemas.events.types import Answers
from recloop_schemas.settings.nesting import flatten

_SAME_SEED_OTHER_PLAYLIST = """
select count(distinct (seed_item_id, rank, item_id)) > count(distinct (seed_item_id, rank))
from probes where iteration = (select max(iteration) from metrics)
"""


@dataclass(frozen=True, eq=False)
class Run:
    name: str
    arm: str
    snapshot: Snapshot
    goal: int  # rounds
    data: Mapping[str, Any] = field(default_factory=dict)  # A study knows its `data.*` settings.

    @property
    def finished(self) -> bool:
        return self.snapshot.folder.schedule.is_finished(set(self.snapshot.steps), self.goal)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """By dotted name, with `algorithm` for `algorithm.name`. Lists are written as JSON."""
        flat = flatten(self.snapshot.folder.started.settings.model_dump(mode="json")) | {"rounds": self.goal}
        flat |= flatten({"data": self.data})
        names = (name.removesuffix(".name") if name.count(".") == 1 else name for name in flat)
        values = (json.dumps(value) if isinstance(value, list | dict) else value for value in flat.values())
        return dict(zip(names, values, strict=True))

    def database(self, *, confined: bool = False) -> Database:
        return Database([Member(self.snapshot)], confined=confined)

    @lru_cache(maxsize=32)  # noqa: B019 - A run holds little, and its scores are what needs a bound.
    def session_scores(self) -> SessionScores:
        with self.database() as database:
            table = database.table(
                "select * exclude session_id from session_accuracy order by iteration, session_id"
            )
        return {
            name: table[name].to_numpy().reshape(self.snapshot.iterations, -1) for name in table.column_names
        }

    def untested(self) -> str | None:
        """Why the accuracy test could not exercise the run's pipeline, if it could not."""
        folder, iterations = self.snapshot.folder, self.snapshot.iterations
        settings = folder.started.settings
        if not (folder.started.questions and iterations):
            return None
        answers = folder.read(Series(Answers.name, "accuracy", iterations - 1))[0]
        assert isinstance(answers, Answers)
        if (personal := answers.unexercised) is None:  # The log does not say, so its playlists must.
            with self.database() as database:
                outside = any(part.kind != "built-in" for part in (settings.algorithm, settings.rerank))
                personal = settings.rerank.name == "consumption" or (
                    outside and database.table(_SAME_SEED_OTHER_PLAYLIST)[0][0].as_py()
                )
        if not personal:
            return None
        return f"the playlists of “{self.arm}” go by who asks, and in the accuracy test nobody has a history"


def own_values(database: Database, name: str, measure: Measure) -> dict[int, dict[str, Any]]:
    """The rows of a user's measure, by iteration."""
    try:
        table = database.select(measure.query)
        columns = {column.lower(): column for column in table.column_names}
        if missing := [column for column in ("iteration", "value") if column not in columns]:
            raise InputError(
                f"it has no column {missing[0]}; write it as select iteration, ... as value from ..."
            )
        rows = table.rename_columns([column.lower() for column in table.column_names]).to_pylist()
        by_iteration = {row["iteration"]: row for row in rows}
        if len(by_iteration) < len(rows):
            raise InputError("it gives several rows for one iteration; add group by iteration")
        for row in rows:
            for column in row.keys() & {"value", "real"}:
                row[column] = (
                    None if row[column] is None or not math.isfinite(row[column]) else float(row[column])
                )
    except InputError as error:
        raise InputError(f"measure '{name}': {error}") from None
    except TypeError:
        raise InputError(f"measure '{name}': its value must be a number") from None
    return by_iteration
