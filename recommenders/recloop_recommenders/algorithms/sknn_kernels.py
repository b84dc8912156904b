"""The compiled parts of SKNN. Sessions are numbered from oldest to latest."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from recloop_recommenders.algorithms.counting import ONE
from recloop_recommenders.compiled import inline_kernel, kernel
from recloop_recommenders.ranking import rank, write_scores
from recloop_schemas.data.arrays import Floats, Int32s, Int64s, UInt64s

WINDOW, LEAST_STRIDE, BINS = 1 << 16, 8, 256

Sizes: TypeAlias = NDArray[np.unsignedinteger[Any]]


@kernel
def fill_index(
    index: tuple[Int64s, Int32s], before: tuple[Int64s, Int32s], new: tuple[Int64s, Int32s], first: int
) -> None:
    """Fill each item's row of `index` from its end, with its `new` sessions and then those of `before`.

    Each is (offsets, values). The new sessions are item sets, numbered from `first`.
    """
    (offsets, sessions), (old_offsets, old_sessions), (new_offsets, new_items) = index, before, new
    cursor = offsets[1:].copy()
    for row in range(len(new_offsets) - 2, -1, -1):
        for at in range(new_offsets[row], new_offsets[row + 1]):
            item = np.uint32(new_items[np.uint64(at)])
            if cursor[item] > offsets[item]:
                cursor[item] -= 1
                sessions[np.uint64(cursor[item])] = first + row
    for row in range(len(cursor)):
        target = sessions[offsets[row] : cursor[row]]
        source = old_sessions[old_offsets[row + 1] - len(target) :]
        for at in range(len(target)):
            target[at] = source[at]


@kernel
def recommend(
    queries: tuple[Int64s, Int32s, UInt64s],
    index: tuple[Int64s, Int32s],
    sessions: tuple[Int64s, Int32s, Sizes, int],
    k: int,
    m: int,
    cosine: bool,
    zeros: Int64s,
    answers: tuple[Int32s, Floats],
) -> None:
    """`sessions` is (offsets, items, sizes, largest size). `zeros`, for counting in, is left as it came."""
    query_offsets, query_items, ties = queries
    index_offsets, index_sessions = index
    playlists, summed_likeness = answers
    offsets, items, sizes, largest = sessions
    room = m + LEAST_STRIDE * np.diff(query_offsets[: len(ties) + 1]).max() + 1
    found, likeness, spare = np.empty(room, np.int32), np.empty(m), np.empty(m, np.int32)
    heap, tied, by_size = np.empty(min(k, m)), np.empty(m), np.zeros(largest + 1, np.int32)
    bins = np.empty(BINS + 1, np.int32)
    most_voted = min(len(heap) * largest, len(zeros))
    voted, scores = np.empty(most_voted + 1, np.int32), np.empty(most_voted, np.int64)
    for row in range(len(ties)):
        query = query_items[query_offsets[row] : query_offsets[row + 1]]
        if len(query) == 1:
            holding = index_sessions[index_offsets[query[0]] : index_offsets[query[0] + 1]]
            count = _find_smallest(holding, sizes, k, found, spare, by_size)
            likeness[:count] = 1
        else:
            count = _find_candidates(query, index_offsets, index_sessions, zeros, found, likeness)
        _compare(len(query), sizes, cosine, found[:count], likeness)
        count = _shortlist(found[:count], likeness, 1.0, k, bins)
        count = _keep_nearest(found[:count], likeness, heap, tied)
        count = _vote(found[:count], likeness, cosine, offsets, items, spare, zeros, voted, scores)
        if count:
            count = _shortlist(voted[:count], scores, scores[:count].max(), playlists.shape[1], bins)
        write_scores(rank(voted[:count], scores, ties[row], playlists[row]), ONE, summed_likeness[row])


@kernel
def _find_smallest(
    holding: Int32s, sizes: Sizes, k: int, found: Int32s, size_of: Int32s, by_size: Int32s
) -> int:
    """The neighbours of a one-item query are its `k` smallest sessions, which a histogram finds fastest."""
    for at in range(len(holding)):
        size_of[at] = sizes[np.uint32(holding[at])]
    for at in range(len(holding)):
        by_size[np.uint32(size_of[at])] += 1
    limit, tied, count = 0, min(k, len(holding)), 0
    while tied > by_size[limit]:
        tied -= by_size[limit]
        limit += 1
    for at in range(len(holding) - 1, -1, -1):
        size = size_of[np.uint32(at)]
        by_size[np.uint32(size)] = 0
        found[np.uint32(count)] = holding[np.uint32(at)]
        count += (size < limit) | ((size == limit) & (tied > 0))
        tied -= size == limit
    return count


@kernel
def _find_candidates(
    query: Int32s, offsets: Int64s, index: Int32s, counts: Int64s, candidates: Int32s, shared: Floats
) -> int:
    """Writes the latest `len(shared)` sessions that hold a query item, and how many each holds.

    It goes back through the items' rows a window of sessions at a time. Counting within a window takes none
    of the unpredictable branches of a merge. `counts` is all zeros before and after.
    """
    starts, ends, found = offsets[query], offsets[query + 1], 0
    while found < len(shared):
        # No row may give more than its part of the places left, so only the last window has too many.
        stride, low = max((len(shared) - found) // len(query), LEAST_STRIDE), -WINDOW
        for slot in range(len(query)):
            if ends[slot] > starts[slot]:
                low = max(low, index[ends[slot] - 1] - WINDOW + 1)
            if ends[slot] - stride >= starts[slot]:
                low = max(low, index[ends[slot] - stride])
        if low == -WINDOW:
            break
        first = found
        for slot in range(len(query)):
            start, end = starts[slot], ends[slot]
            while end > start and index[np.uint64(end - 1)] >= low:
                session = index[np.uint64(end - 1)]
                candidates[np.uint64(found)] = session
                found += counts[np.uint64(session - low)] == 0
                counts[np.uint64(session - low)] += 1
                end -= 1
            ends[slot] = end
        if found > len(shared):
            candidates[first:found][::-1].sort()
        for at in range(first, found):
            cell = np.uint64(candidates[np.uint64(at)] - low)
            if at < len(shared):
                shared[np.uint64(at)] = counts[cell]
            counts[cell] = 0
    return min(found, len(shared))


@kernel
def _compare(query_size: int, sizes: Sizes, cosine: bool, candidates: Int32s, likeness: Floats) -> None:
    """Turns shared items into Jaccard or the cosine squared. One division keeps equal values equal."""
    for at in range(len(candidates)):
        shared, size = likeness[at], sizes[np.uint32(candidates[at])]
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
