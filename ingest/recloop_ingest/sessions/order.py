"""Each owner's plays in the order in which they were heard, and each play once."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recloop_ingest.layouts.plays import PlayTable
from recloop_schemas.data.arrays import Flags, Int64s

_TELLING_ROWS = 100_000


def in_listening_order(plays: PlayTable, ends: list[int], first_held_out: int) -> PlayTable:
    """Equal times keep the order of their file, or take the reverse if it runs newest first.

    `ends` has the row after each file's last. An owner's held-out plays come after their others.
    """
    newest_first = [_runs_back(plays.take(slice(*own))) for own in pairwise(np.searchsorted(plays.row, ends))]
    plays = plays.take(np.lexsort((plays.time, plays.owner * 2 + (plays.row >= first_held_out))))
    if not any(newest_first) or not (tied := _tied(plays, first_held_out)).any():
        return plays
    order, rows = np.arange(len(tied)), np.flatnonzero(tied | np.roll(tied, -1))
    file = np.searchsorted(ends[1:], plays.row[rows], "right")
    within = np.where(np.take(newest_first, file), -plays.row[rows], plays.row[rows])
    order[rows] = rows[np.lexsort((within, file, np.cumsum(~tied[rows])))]
    return plays.take(order)


def repeats(plays: PlayTable, ends: list[int], first_held_out: int) -> tuple[Flags, Flags]:
    """Which of the ordered plays stand in an earlier file too, and which earlier in their own."""
    tied, across, within = _tied(plays, first_held_out), *np.zeros((2, len(plays.row)), bool)
    rows = np.flatnonzero(tied | np.roll(tied, -1))
    file = np.searchsorted(ends, plays.row[rows], "right")
    keys = [np.cumsum(~tied[rows]), plays.item[rows], *([plays.seconds[rows]] if len(plays.seconds) else [])]
    # Where one file has a play twice and another three times, it was played three times.
    order, equal = _equal_to_last(*keys, file)
    within[rows[order]], nth = equal, np.empty(len(rows), np.int64)
    nth[order] = since_start(~equal)
    order, equal = _equal_to_last(*keys, nth)
    across[rows[order]] = equal
    return across, within & ~across


def since_start(opens: Flags) -> Int64s:
    """Each row's distance from the latest that opens a run. The first row does."""
    starts = np.flatnonzero(opens)
    return np.arange(len(opens)) - np.repeat(starts, np.diff(starts, append=len(opens)))


def new_owner(plays: PlayTable, first_held_out: int) -> Flags:
    return np.diff(plays.owner * 2 + (plays.row >= first_held_out), prepend=np.int32(-1)).astype(bool)


def _runs_back(plays: PlayTable) -> bool:
    """Whether a file's first times fall: each owner's or, if those do not tell, all."""
    plays = plays.take(slice(_TELLING_ROWS))
    grouped = plays.take(np.argsort(plays.owner, kind="stable"))
    own = np.diff(grouped.time)[np.diff(grouped.owner) == 0]
    steps = own if own.any() else np.diff(plays.time)
    return bool(np.count_nonzero(steps < 0) > 9 * np.count_nonzero(steps > 0))


def _tied(plays: PlayTable, first_held_out: int) -> Flags:
    """Which plays have the owner and the time of the one before."""
    return np.append(False, (plays.time[1:] == plays.time[:-1]) & ~new_owner(plays, first_held_out)[1:])


def _equal_to_last(*keys: NDArray[Any]) -> tuple[Int64s, Flags]:
    order = np.lexsort(keys[::-1])
    return order, np.all([np.diff(column[order], prepend=np.nan) == 0 for column in keys], axis=0)
