"""The count of everything that is left out."""

from collections.abc import Callable, Sequence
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

    def bad_rows(self, faults: Sequence[tuple[int, str]], place: Callable[[int], str]) -> None:
        """Stop at the first, unless the user has asked to go on. Each is a row and its fault."""
        if faults:
            first = f"{place(min(faults)[0])}: {min(faults)[1]}"
            if not self._skip_bad_rows:
                raise InputError(f"{first}; mend it, or pass over such rows with --skip-bad-rows")
            self.add("rows that cannot be read", len(faults), first)

    def nothing_left(self, name: str) -> NoReturn:
        if not (most := max(self.all, key=lambda drop: drop.count, default=None)):
            raise InputError(f"{name} has no plays")
        remedy = "; a --where that names that column decides alone" * ("(by " in most.reason)
        remedy += "; --min-play-seconds 0 keeps them" * most.reason.startswith("plays of under")
        raise InputError(f"{name} has no plays left after dropping {most}{remedy}")
