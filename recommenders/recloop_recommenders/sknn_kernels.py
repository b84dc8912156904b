"""The compiled parts of SKNN. Sessions are numbered from oldest to latest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from recloop_recommenders.compiled import inline_kernel, kernel
from recloop_recommenders.counting import ONE
from recloop_recommenders.ranking import rank
from recloop_schemas.arrays import Floats, Int32s, Int64s, UInt64s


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
    sessions: tuple[Int64s, Int32s, Int32s, int],
    k: int,
    m: int,
    cosine: bool,
    playlists: Int32s,
) -> None:
    """`sessions` is (offsets, items, sizes, largest size)."""
    query_offsets, query_items, ties = queries
    index_offsets, index_sessions = index
    offsets, items, sizes, largest = sessions
    found, likeness, spare = np.empty(m + 1, np.int32), np.empty(m), np.empty(m, np.int32)
    heap, by_size = np.empty(min(k, m)), np.zeros(largest + 1, np.int32)
    votes = np.zeros(len(index_offsets) - 1, np.int64)
    voted, scores = np.empty(len(votes) + 1, np.int32), np.empty(len(votes), np.int64)
    for row in range(len(ties)):
        query = query_items[query_offsets[row] : query_offsets[row + 1]]
        if len(query) == 1:
            holding = index_sessions[index_offsets[query[0]] : index_offsets[query[0] + 1]]
            count = _find_smallest(holding, sizes, k, found, spare, by_size)
            likeness[:count] = 1
        else:
            count = _find_candidates(query, index_offsets, index_sessions, found[:m], likeness)
        _compare(len(query), sizes, cosine, found[:count], likeness)
        count = _keep_nearest(found[:count], likeness, heap)
        count = _vote(found[:count], likeness, cosine, offsets, items, spare, votes, voted, scores)
        rank(voted[:count], scores, ties[row], playlists[row])


@kernel
def _find_smallest(
    holding: Int32s, sizes: Int32s, k: int, found: Int32s, size_of: Int32s, by_size: Int32s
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
    query: Int32s, offsets: Int64s, index: Int32s, candidates: Int32s, shared: Floats
) -> int:
    """Writes the latest sessions that hold a query item, latest first, and how many each holds."""
    # Merge the items' lists from their ends. A heap entry is -(session << 32 | query item), or 1 once spent.
    cursors, heap = np.empty(len(query), np.int64), np.ones(len(query), np.int64)
    for slot in range(len(query) - 1, -1, -1):
        cursors[slot] = offsets[query[slot] + 1] - 1
        spent = cursors[slot] < offsets[query[slot]]
        _sink(heap, slot, 1 if spent else -(np.int64(index[cursors[slot]]) << 32 | slot))
    found = 0
    while heap[0] != 1:
        session, slot = -heap[0] >> 32, -heap[0] & 0xFFFFFFFF
        if found == 0 or candidates[found - 1] != session:
            if found == len(candidates):
                break
            candidates[found], shared[found] = session, 0
            found += 1
        shared[found - 1] += 1
        cursors[slot] -= 1
        spent = cursors[slot] < offsets[query[slot]]
        _sink(heap, 0, 1 if spent else -(np.int64(index[cursors[slot]]) << 32 | slot))
    return found


@kernel
def _compare(query_size: int, sizes: Int32s, cosine: bool, candidates: Int32s, likeness: Floats) -> None:
    """Turns shared items into Jaccard or the cosine squared. One division keeps equal values equal."""
    for at in range(len(candidates)):
        shared, size = likeness[at], sizes[np.uint32(candidates[at])]
        likeness[at] = (
            shared * shared / (query_size * size) if cosine else shared / (query_size + size - shared)
        )


@kernel
def _keep_nearest(candidates: Int32s, likeness: Floats, heap: Floats) -> int:
    """Moves the `len(heap)` most alike to the front. Of equals, the later session wins."""
    k = len(heap)
    if len(candidates) <= k:
        return len(candidates)
    for at in range(k - 1, -1, -1):
        _sink(heap, at, likeness[at])
    for at in range(k, len(candidates)):
        if likeness[at] > heap[0]:
            _sink(heap, 0, likeness[at])
    least, tied, kept = heap[0], 0, 0
    for at in range(k):
        tied += heap[at] == least
    for at in range(len(candidates)):
        if likeness[at] > least or (tied > 0 and likeness[at] == least):
            tied -= likeness[at] == least
            candidates[kept], likeness[kept] = candidates[at], likeness[at]
            kept += 1
    return kept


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
def _sink(heap: NDArray[Any], at: int, value: Any) -> None:
    """Puts `value` at position `at` of a min-heap, or as far below it as it belongs."""
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        child += child + 1 < len(heap) and heap[child + 1] < heap[child]
        if heap[child] >= value:
            break
        heap[at], at = heap[child], child
    heap[at] = value
