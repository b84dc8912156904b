"""Where the table begins in a file or a sheet that may have titles above it, or no header at all."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from statistics import mode
from typing import Final

from recloop_ingest.layouts.known import KNOWN_NAMES, LAYOUTS, TABLE, Layout, key

HEADER_ROWS: Final = 100


@dataclass(frozen=True)
class Start:
    fit: tuple[int, int]  # the greater, the likelier that the rows were split at the right delimiter
    top: int  # the table's first row, from 0
    lines_above: int  # that are not blank
    header: list[str]
    layout: Layout | None = None  # where the file has no header of its own

    @property
    def first_row(self) -> int:
        return self.top + (self.layout is None)


def find_start(rows: list[list[str]], named: Collection[str]) -> Start:
    """`rows` are the first few, with their cells trimmed."""

    def start(fit: tuple[int, int], top: int, header: list[str], layout: Layout | None = None) -> Start:
        return Start(fit, top, sum(map(any, rows[:top])), header, layout)

    numbered = bool(named) and all(name.isdecimal() for name in named)
    known = KNOWN_NAMES | {key(name) for name in named if not name.isdecimal()}
    scores = [0 if _holds_time(row) else len(known.intersection(map(key, row))) for row in rows]
    if max(scores) >= 2:
        top = scores.index(max(scores))
        return start((max(scores), len(rows[top])), top, rows[top])

    filled = [sum(map(bool, row)) for row in rows]
    for layout in (layout for layout in LAYOUTS if layout.cells and not (numbered and layout.only_numbers)):
        if 2 * sum(_fits(row, layout) for row in rows) > sum(count > 2 for count in filled):
            # Not the first row that fits: a damaged one above it is no title.
            top = next(number for number, count in enumerate(filled) if count > 2)
            return start((2, len(layout.cells)), top, list(layout.cells), layout)

    width = mode([len(row) for row in rows if any(row)] or [0])
    top = min(range(len(rows)), key=lambda n: (len(rows[n]) < width, -min(filled[n], 2)))
    if numbered and not scores[top]:
        return start((0, width), top, [f"column {number + 1}" for number in range(width)], TABLE)
    return start((0, width), top, rows[top])


def _holds_time(row: list[str]) -> bool:
    """A row of plays is no header, even if it is of the track "Time" on the album "Session"."""
    return any(re.search(r"^\d{9}|\d:\d\d", cell) for cell in row)


def _fits(row: list[str], layout: Layout) -> bool:
    patterns = layout.cells.values()
    return (
        len(row) >= len(patterns)
        and not any(row[len(patterns) :])
        and all(re.fullmatch(pattern, cell[:100]) for pattern, cell in zip(patterns, row, strict=False))
    )
