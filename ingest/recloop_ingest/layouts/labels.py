"""Number the distinct values of text columns as they stream by, so that each is stored and cleaned once."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Final
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recloop_ingest.limits import check_count
from recloop_schemas.data.arrays import EMPTY, Int32s

LEAST_ROWS = 1_000_000  # to number at a time
MISSING: Final = ["NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N"]
LISTS: Final = "holds a list in a cell; recloop needs one row for each play"
_JOINT: Final = b"\xff"  # never part of UTF-8


class Labels:
    """Rows of a few columns. They are numbered on a second thread, while the next ones are being read."""

    def __init__(self, roles: Sequence[str], limit: int, things: str) -> None:
        self._roles, self._limit, self._things = roles, limit, things
        self._distinct = pa.array([], pa.large_binary())
        self._numbers: list[Int32s] = []
        self._waiting: list[pa.Array] = []
        self._thread = ThreadPoolExecutor(1)
        self._running: Future[None] | None = None

    def add(self, cells: Mapping[str, pa.Array], rows: int) -> None:
        """A role that `cells` lack is left empty."""
        last = max((n for n, role in enumerate(self._roles) if role in cells), default=0)
        blank = pa.repeat(b"", rows)
        parts = [cells.get(role, blank).view(pa.binary()) for role in self._roles[: last + 1]]
        joined = pc.binary_join_element_wise(*parts, _JOINT) if len(parts) > 1 else parts[0]
        self._waiting.append(joined.cast(pa.large_binary()))
        # Each turn hashes the known values again, so turns grow with them to keep the time linear.
        if sum(map(len, self._waiting)) >= max(LEAST_ROWS, 2 * len(self._distinct)):
            self.flush()

    def flush(self) -> None:
        """Start on the rows that are waiting."""
        if self._running:
            self._running.result()
        self._running, self._waiting = self._thread.submit(self._number, self._waiting), []

    def finish(self) -> tuple[Int32s, dict[str, pa.Array]]:
        """Each row's number, and the columns of the distinct rows, cleaned."""
        self.flush()
        self._thread.shutdown()
        assert self._running
        self._running.result()
        joints = pa.scalar(_JOINT * len(self._roles), pa.large_binary())  # for the roles left off at the end
        parts = pc.split_pattern(pc.binary_join_element_wise(self._distinct, joints, joints), _JOINT)
        columns = {}
        for n, role in enumerate(self._roles):
            cells = clean(pc.list_element(parts, n).view(pa.large_string()))
            columns[role] = cells if role in ("title", "artist_name") else as_ids(cells)
        return np.concatenate(self._numbers), columns

    def _number(self, parts: list[pa.Array]) -> None:
        if parts:
            encoded = pa.chunked_array([self._distinct, *parts]).dictionary_encode()
            numbers = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
            self._numbers.append(numbers[len(self._distinct) :].copy())
            self._distinct = encoded.chunk(0).dictionary
            parts.clear()
            check_count(len(self._distinct), self._limit, self._things)


def clean(cells: pa.Array) -> pa.Array:
    """Trimmed, with one spelling of accents and spaces, and null where that leaves nothing."""
    accented = pc.invert(pc.string_is_ascii(cells))
    if pc.any(accented).as_py():
        spelled = [normalize("NFC", cell).replace("\xa0", " ") for cell in cells.filter(accented).to_pylist()]
        cells = pc.replace_with_mask(cells, accented, pa.array(spelled, cells.type))
    cells = pc.utf8_trim(cells, " \t\n\r\0\ufeff\u2009\u202f\u3000")
    return pc.if_else(pc.equal(pc.binary_length(cells), 0), None, cells)


def ranked(ids: pa.Array) -> tuple[Int32s, pa.Array]:
    """Each id's place among the distinct ones, `EMPTY` for null, and those, sorted as text."""
    encoded = ids.dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    ranks = np.full(len(order) + 1, EMPTY, np.int32)
    ranks[order] = np.arange(len(order))
    return ranks[encoded.indices.fill_null(EMPTY).to_numpy()], encoded.dictionary.take(order)


def joined(left: pa.Array, joint: str, right: pa.Array) -> pa.Array:
    """Null where either is. Different pairs stay different: within `left`, the joint is escaped."""
    mark = joint.rstrip()
    left = pc.replace_substring(pc.replace_substring(left, "\\", "\\\\"), mark, f"{mark[:-1]}\\{mark[-1]}")
    return pc.binary_join_element_wise(left, right.cast(left.type), pa.scalar(joint, left.type))


def as_ids(cells: pa.Array) -> pa.Array:
    """Among ids that are no names, `NA` is none. Where whole numbers come as 10 and as 10.0, they are one."""
    known = pc.if_else(pc.is_in(cells, pa.array(MISSING, cells.type)), None, cells)
    if known.null_count > cells.null_count and _all(known, r"^[\w.-]*\d[\w.-]*$"):
        cells = known
    pointed = pc.any(pc.ends_with(cells, ".0")).as_py()
    if pointed and _all(cells, r"^-?\d+(\.0+)?$") and not _all(cells, r"\.0+$"):
        return pc.replace_substring_regex(cells, r"\.0+$", "")
    return cells


def holds_lists(cells: pa.Array) -> bool:
    """Whether the cells are all in brackets, or all runs of ids that differ in length."""
    if not _all(cells, r"^[\[({].*[\])}]$|^[A-Za-z]?\d+([ :,;|]+[A-Za-z]?\d+)*$"):
        return False
    joints = pc.min_max(pc.count_substring_regex(cells, "[ :,;|]+")).as_py()
    return _all(cells, r"^[\[({]") or joints["max"] > max(1, joints["min"])


def _all(cells: pa.Array, pattern: str) -> bool:
    parts = (cells.drop_null()[:100], cells)  # Most columns fail at once.
    return all(pc.all(pc.match_substring_regex(part, pattern)).as_py() for part in parts)
