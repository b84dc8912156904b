"""The compiled parts of SKNN. Sessions are numbered from oldest to latest."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from recloop_recommenders.algorithms.counting import ONE
from recloop_recommenders.compiled import inline_kernel, inner_kernel, kernel
from recloop_recommenders.ranking import rank, write_scores
from recloop_schemas.data.arrays import Floats, Int32s, Int64s, UInt64s

WINDOW, LEAST_STRIDE, BINS = 1 << 16, 8, 256
SHARED = 1 << 32
"""A session's *overlap* is this times the items that it shares with the query, plus its size."""

Sizes: TypeAlias = NDArray[np.unsignedinteger[Any]]


class Index(NamedTuple):
    """Each item's row has the latest sessions that hold it, ascending."""

    offsets: Int64s
    sessions: Int32s
    sizes: Sizes
    """Of those sessions. Looked up by session, each would be a trip to memory."""


@kernel
def fill_index(index: Index, before: Index, new_offsets: Int64s, new_items: Int32s, first: int) -> None:
    """Fill each row from its end, with the new sessions and then those of `before`.

    The new sessions are item sets, numbered from `first`.
    """
    offsets, sessions, sizes = index
    cursor = offsets[1:].copy()
    for row in range(len(new_offsets) - 2, -1, -1):
        for at in range(new_offsets[row], new_offsets[row + 1]):
            item = np.uint32(new_items[np.uint64(at)])
            if cursor[item] > offsets[item]:
                cursor[item] -= 1
                sessions[np.uint64(cursor[item])] = first + row
    new_sizes = np.diff(new_offsets).astype(sizes.dtype)
    for row in range(len(cursor)):
        for at in range(cursor[row], offsets[row + 1]):
            sizes[np.uint64(at)] = new_sizes[np.uint64(sessions[np.uint64(at)] - first)]
        _copy_end(before.sessions[: before.offsets[row + 1]], sessions[offsets[row] : cursor[row]])
        _copy_end(before.sizes[: before.offsets[row + 1]], sizes[offsets[row] : cursor[row]])


@inner_kernel
def _copy_end(source: NDArray[Any], target: NDArray[Any]) -> None:
    source = source[len(source) - len(target) :]
    for at in range(len(target)):
        target[at] = source[at]


@kernel
def recommend(
    queries: tuple[Int64s, Int32s, UInt64s],
    index: Index,
    sessions: tuple[Int64s, Int32s, int],
    k: int,
    m: int,
    cosine: bool,
    zeros: Int64s,
    answers: tuple[Int32s, Floats],
) -> None:
    """`sessions` is (offsets, items, largest size). `zeros`, for counting in, is left as it came."""
    query_offsets, query_items, ties = queries
    playlists, summed_likeness = answers
    offsets, items, largest = sessions
    room = m + LEAST_STRIDE * np.diff(query_offsets[: len(ties) + 1]).max() + 1
    found, likeness, spare = np.empty(room, np.int32), np.empty(m), np.empty(m, np.int32)
    heap, tied, overlaps = np.empty(min(k, m)), np.empty(m), np.empty(room, np.int64)
    bins = np.empty(BINS + 1, np.int32)
    most_voted = min(len(heap) * largest, len(zeros))
    voted, scores = np.empty(most_voted + 1, np.int32), np.empty(most_voted, np.int64)
    for row in range(len(ties)):
        query = query_items[query_offsets[row] : query_offsets[row + 1]]
        if len(query) == 1:
            holding = slice(index.offsets[query[0]], index.offsets[query[0] + 1])
            count = _find_smallest(index.sessions[holding], index.sizes[holding], largest, k, found, overlaps)
        else:
            count = _find_candidates(query, index, m, zeros, found, overlaps)
        _compare(len(query), cosine, overlaps[:count], likeness)
        count = _shortlist(found[:count], likeness, 1.0, k, bins)
        count = _keep_nearest(found[:count], likeness, heap, tied)
        count = _vote(found[:count], likeness, cosine, offsets, items, spare, zeros, voted, scores)
        if count:
            count = _shortlist(voted[:count], scores, scores[:count].max(), playlists.shape[1], bins)
        write_scores(rank(voted[:count], scores, ties[row], playlists[row]), ONE, summed_likeness[row])


@inner_kernel
def _find_smallest(
    holding: Int32s, sizes: Sizes, largest: int, k: int, found: Int32s, overlaps: Int64s
) -> int:
    """The neighbours of a one-item query are its `k` smallest sessions, and of equals the latest."""
    # Bisect for the size of the last one to get in. Each count compares many sizes at once.
    wanted, below, limit, smaller = min(k, len(sizes)), 0, largest, 0
    while limit - below > 1:
        middle = (below + limit) // 2
        within = _at_most(sizes, np.uint32(middle))
        if within < wanted:
            below, smaller = middle, within
        else:
            limit = middle
    count, at = 0, 0
    while count < smaller:
        found[np.uint64(count)] = at
        count += sizes[np.uint64(at)] < limit
        at += 1
    at = len(sizes)
    while count < wanted:
        at -= 1
        found[np.uint64(count)] = at
        count += sizes[np.uint64(at)] == limit
    for at in range(wanted):
        overlaps[at], found[at] = SHARED + sizes[np.uint32(found[at])], holding[np.uint32(found[at])]
    return wanted


@inner_kernel
def _at_most(sizes: Sizes, limit: np.uint32) -> int:
    """Counted in 32 bits, of which a vector holds more."""
    count = np.int32(0)
    for at in range(len(sizes)):
        count = np.int32(count + (sizes[at] <= limit))
    return int(count)


@kernel
def _find_candidates(
    query: Int32s, index: Index, m: int, cells: Int64s, candidates: Int32s, overlaps: Int64s
) -> int:
    """Writes the latest `m` sessions that hold a query item.

    It goes back through the items' rows a window of sessions at a time. Counting within a window takes none
    of the unpredictable branches of a merge. `cells` is all zeros before and after.
    """
    offsets, sessions, sizes = index
    starts, ends, found = offsets[query], offsets[query + 1], 0
    while found < m:
        # No row may give more than its part of the places left, so only the last window has too many.
        stride, low = max((m - found) // len(query), LEAST_STRIDE), -WINDOW
        for slot in range(len(query)):
            if ends[slot] > starts[slot]:
                low = max(low, sessions[np.uint64(ends[slot] - 1)] - WINDOW + 1)
            if ends[slot] - stride >= starts[slot]:
                low = max(low, sessions[np.uint64(ends[slot] - stride)])
        if low == -WINDOW:
            break
        first = met = found
        for slot in range(len(query)):
            start, end = starts[slot], ends[slot]
            while end > start and sessions[np.uint64(end - 1)] >= low:
                end -= 1
                session = candidates[np.uint64(met)] = sessions[np.uint64(end)]
                cell, met = np.uint64(session - low), met + 1
                cells[cell] = (cells[cell] | sizes[np.uint64(end)]) + SHARED
            ends[slot] = end
        if met > m:
            candidates[first:met][::-1].sort()
        for session in candidates[first:met]:
            overlap, cells[np.uint64(session - low)] = cells[np.uint64(session - low)], 0
            candidates[np.uint64(found)], overlaps[np.uint64(found)] = session, overlap
            found += overlap != 0
    return min(found, m)


@inner_kernel
def _compare(query_size: int, cosine: bool, overlaps: Int64s, likeness: Floats) -> None:
    """Jaccard, or the cosine squared. One division keeps equal values equal."""
    for at in range(len(overlaps)):
        shared, size = np.float64(np.int32(overlaps[at] >> 32)), np.float64(np.int32(overlaps[at]))
        likeness[at] = (
            shared * shared / (query_size * size) if cosine else shared / (query_size + size - shared)
        )


@kernel
def _shortlist(names: Int32s, scores: NDArray[Any], highest: Any, wanted: int, bins: Int32s) -> int:
    """Moves the `wanted` best to the front, with all that a coarse histogram cannot tell from them.

    Scores lie between 0 and `highest`. This has no branches, and spares the exact choice most of its own.
    """
    if len(names) <= wanted:
        return len(names)
    scale, kept, lowest = BINS / highest, 0, BINS + 1
    bins[:] = 0
    for at in range(len(names)):
        bins[np.uint32(scores[at] * scale)] += 1
    while wanted > 0:
        lowest -= 1
        wanted -= bins[lowest]
    for at in range(len(names)):
        name, score = names[at], scores[at]
        names[np.uint64(kept)], scores[np.uint64(kept)] = name, score
        kept += score * scale >= lowest
    return kept


@kernel
def _keep_nearest(candidates: Int32s, likeness: Floats, heap: Floats, tied: Floats) -> int:
    """Moves the `len(heap)` most alike to the front. Of equals, the later session wins."""
    if len(candidates) <= len(heap):
        return len(candidates)
    _keep_largest(likeness[: len(candidates)], heap)
    least, kept, ties = heap[0], 0, 0
    for at, session in enumerate(candidates):
        tied[np.uint64(ties)] = session
        ties += likeness[at] == least
        if likeness[at] > least:
            candidates[kept], likeness[kept] = session, likeness[at]
            kept += 1
    _keep_largest(tied[:ties], heap[kept:])
    for at in range(kept, len(heap)):
        candidates[at], likeness[at] = heap[at], least
    return len(heap)


@kernel
def _keep_largest(values: Floats, heap: Floats) -> None:
    """Makes `heap` a min-heap of the largest of the values, which are at least as many."""
    for at in range(len(heap) - 1, -1, -1):
        _sink(heap, at, values[at])
    for value in values[len(heap) :]:
        if value > heap[0]:
            _sink(heap, 0, value)


@kernel
def _vote(
    neighbours: Int32s,
    likeness: Floats,
    cosine: bool,
    offsets: Int64s,
    items: Int32s,
    spare: Int32s,
    votes: Int64s,
    voted: Int32s,
    scores: Int64s,
) -> int:
    """Writes the items that got a vote and their scores. `votes` is all zeros before and after."""
    # The neighbours lie far apart in memory. A loop with no branches fetches them side by side.
    for at, session in enumerate(neighbours):
        spare[at] = items[offsets[session]] + items[offsets[session + 1] - 1]
    count = 0
    for at, session in enumerate(neighbours):
        weight = np.int64((np.sqrt(likeness[at]) if cosine else likeness[at]) * ONE + 0.5)
        for play in range(offsets[session], offsets[session + 1]):
            item = np.uint32(items[np.uint64(play)])
            voted[np.uint32(count)] = item
            count += votes[item] == 0
            votes[item] += weight
    for at in range(count):
        scores[at], votes[voted[at]] = votes[voted[at]], 0
    return count


@inline_kernel
def _sink(heap: Floats, at: int, value: float) -> None:
    """Puts `value` at position `at` of a min-heap, or as far below it as it belongs."""
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        child += child + 1 < len(heap) and heap[child + 1] < heap[child]
        if heap[child] >= value:
            break
        heap[at], at = heap[child], child
    heap[at] = value
