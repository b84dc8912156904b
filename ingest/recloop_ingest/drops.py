"""The count of everything that is left out."""

from collections.abc import Callable
from typing import NoReturn

import numpy as np

from recloop_schemas.data.arrays import Flags
from recloop_schemas.data.ingest_report import Drop
from recloop_schemas.errors import InputError


class Drops:
    def __init__(self, skip_bad_rows: bool) -> None:
        self._skip_bad_rows = skip_bad_rows
        self._by_reason: dict[str, Drop] = {}

    @property
    def all(self) -> list[Drop]:
        return list(self._by_reason.values())

    def add(self, reason: str, count: int, example: str) -> None:
        if count:
            before = self._by_reason.get(reason, Drop(reason=reason, count=0, example=example[:300]))
            self._by_reason[reason] = before.model_copy(update={"count": before.count + count})

    def add_flagged(self, reason: str, flags: Flags, example: Callable[[int], str]) -> None:
        """`example` describes the first of the flagged, by its index."""
        if flags.any():
            self.add(reason, int(np.count_nonzero(flags)), example(int(flags.argmax())))

    def bad_rows(self, count: int, place: str, fault: str) -> None:
        """Stop at the first, unless the user has asked to go on."""
        if not self._skip_bad_rows:
            raise InputError(f"{place}: {fault}; mend it, or pass over such rows with --skip-bad-rows")
        self.add("rows that cannot be read", count, f"{place}: {fault}")

    def nothing_left(self, name: str) -> NoReturn:
        most = max(self.all, key=lambda drop: drop.count, default=None)
        raise InputError(f"{name} has no plays" + (f" left after dropping {most}" if most else ""))
