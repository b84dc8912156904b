"""The repeat-or-discover chain, one person at a time. Its weights are integers, so that sums are exact.

A play's class has two bits: REPEAT if the person remembers the item, and SAME if it is by the last play's
artist.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recloop_recommenders.compiled import inner_kernel, kernel
from recloop_recommenders.draws import below, uniform
from recloop_schemas.data.arrays import EMPTY, Floats, Int32s, Int64s, Spans, UInt64s

DISCOVERY, SAME, REPEAT, CLASSES = 0, 1, 2, 4
STATES = 2 * CLASSES
"""The last play's class, and whether its artist has a track left that the person does not remember."""
POOLED_WEIGHT = 5
"""Everyone's rates count as this many of a person's own transitions."""


class Tables(NamedTuple):
    artist_of: Int32s  # An item with no artist has one of its own.
    track_offsets: Int64s  # by artist, into `tracks`
    tracks: Int32s
    popularity: Int64s  # by item; 0 until its release
    reach: Int64s  # `popularity` added up along `tracks`, from 0
    successor_offsets: Int64s  # by item, into the next two
    successors: Int32s  # by other artists, in rising order
    successor_counts: Int64s
    recency: Int64s  # the weight of each place in memory, the latest last
    succession: float
    repeat_odds: float
    transitions: NDArray[np.int32]  # (people, STATES, CLASSES)
    pooled: Floats  # (STATES, CLASSES)


class RecentPlays(NamedTuple):
    """A person's latest plays are `items[span[0]:span[1]]`."""

    items: Int32s
    artists: Int32s
    span: Int64s  # and then the popularity of all distinct items in it
    times_heard: Int32s  # by item
    heard_popularity: Int64s  # by artist, of the distinct items
    sizes: Int64s  # each class's total weight, after `_weigh_classes`
    chances: Floats


@kernel
def new_memory(tables: Tables, plays: int) -> RecentPlays:
    """With room for so many `plays` beyond those remembered."""
    room = len(tables.recency) + plays
    heard = np.zeros(len(tables.artist_of), np.int32), np.zeros(len(tables.track_offsets), np.int64)
    spaces = np.empty(room, np.int32), np.empty(room, np.int32), np.zeros(3, np.int64)
    return RecentPlays(*spaces, *heard, np.zeros(CLASSES, np.int64), np.zeros(CLASSES))


@kernel
def draw(
    tables: Tables,
    memory: RecentPlays,
    people: Int32s,
    past: tuple[Spans, ...],
    keys: UInt64s,
    offsets: Int64s,
    plays: Int32s,
) -> None:
    """Fill each row of the ragged (`offsets`, `plays`). `past` has what the rows have heard, in parts."""
    for row in range(len(people)):
        if offsets[row] < offsets[row + 1]:
            _recall(tables, memory, past, row)
            draws = 0
            for at in range(offsets[row], offsets[row + 1]):
                plays[at], draws = _next_play(tables, memory, people[row], keys[row], draws)
                _remember(tables, memory, plays[at])
            _forget_all(memory)


@kernel
def probabilities(
    tables: Tables,
    memory: RecentPlays,
    people: Int32s,
    past: tuple[Spans, ...],
    playlists: Int32s,
    out: Floats,
) -> None:
    """The chance that each item would be the person's own next play."""
    for row in range(len(people)):
        _recall(tables, memory, past, row)
        _weigh_classes(tables, memory, people[row])
        fresh = _fresh_successors(tables, memory)
        for slot in range(playlists.shape[1]):
            if playlists[row, slot] != EMPTY:
                out[row, slot] = _chance(tables, memory, playlists[row, slot], fresh)
        _forget_all(memory)


@kernel
def count_transitions(tables: Tables, memory: RecentPlays, offsets: Int64s, plays: Int32s) -> None:
    """Into `tables.transitions`, over the later half of each person's plays, since the first all look new."""
    for person in range(len(offsets) - 1):
        for at in range(offsets[person], offsets[person + 1]):
            if at > offsets[person] and 2 * at >= offsets[person] + offsets[person + 1]:
                tables.transitions[person, _state(tables, memory), _class_of(tables, memory, plays[at])] += 1
            _remember(tables, memory, plays[at])
        _forget_all(memory)


@kernel
def explain(
    tables: Tables, memory: RecentPlays, offsets: Int64s, plays: Int32s, wanted: NDArray[np.bool_]
) -> Floats:
    """The chance of each `wanted` play, given the person's plays before it."""
    chances, found = np.empty(np.count_nonzero(wanted)), 0
    for person in range(len(offsets) - 1):
        for at in range(offsets[person], offsets[person + 1]):
            if wanted[at]:
                _weigh_classes(tables, memory, person)
                chances[found] = _chance(tables, memory, plays[at], _fresh_successors(tables, memory))
                found += 1
            _remember(tables, memory, plays[at])
        _forget_all(memory)
    return chances


@inner_kernel
def _recall(tables: Tables, memory: RecentPlays, past: tuple[Spans, ...], row: int) -> None:
    """`_remember` for a whole past. Most of the time goes here, so it keeps its sums in registers."""
    too_old, count, popularity = -len(tables.recency), 0, 0
    for starts, stops, _ in past:
        too_old += stops[row] - starts[row]
    for starts, stops, values in past:
        for at in range(starts[row] + max(0, too_old), stops[row]):
            item = np.uint32(values[np.uint64(at)])
            artist, times = tables.artist_of[item], memory.times_heard[item]
            memory.items[np.uint64(count)], memory.artists[np.uint64(count)] = item, artist
            memory.times_heard[item] = times + 1
            gain = tables.popularity[item] * (times == 0)
            memory.heard_popularity[np.uint32(artist)] += gain
            count, popularity = count + 1, popularity + gain
        too_old -= stops[row] - starts[row]
    memory.span[1], memory.span[2] = count, popularity


@inner_kernel
def _remember(tables: Tables, memory: RecentPlays, item: Any) -> None:
    span, artist = memory.span, tables.artist_of[np.uint32(item)]
    memory.items[span[1]], memory.artists[span[1]] = item, artist
    span[1] += 1
    _count(tables, memory, item, artist, 1)
    if span[1] - span[0] > len(tables.recency):
        _count(tables, memory, memory.items[span[0]], memory.artists[span[0]], -1)
        span[0] += 1


@inner_kernel
def _count(tables: Tables, memory: RecentPlays, item: Any, artist: Any, change: int) -> None:
    before = memory.times_heard[np.uint32(item)]
    memory.times_heard[np.uint32(item)] = before + change
    gain = (int(before + change > 0) - int(before > 0)) * tables.popularity[np.uint32(item)]
    memory.heard_popularity[np.uint32(artist)] += gain
    memory.span[2] += gain


@inner_kernel
def _forget_all(memory: RecentPlays) -> None:
    for at in range(memory.span[0], memory.span[1]):
        memory.times_heard[np.uint32(memory.items[np.uint64(at)])] = 0
        memory.heard_popularity[np.uint32(memory.artists[np.uint64(at)])] = 0
    memory.span[0] = memory.span[1] = memory.span[2] = 0


@inner_kernel
def _last_artist(memory: RecentPlays) -> Any:
    return memory.artists[memory.span[1] - 1] if memory.span[1] else EMPTY


@inner_kernel
def _class_of(tables: Tables, memory: RecentPlays, item: Any) -> int:
    return int(
        REPEAT * (memory.times_heard[item] > 0) + SAME * (tables.artist_of[item] == _last_artist(memory))
    )


@inner_kernel
def _unheard_of_artist(tables: Tables, memory: RecentPlays) -> Any:
    artist, offsets = _last_artist(memory), tables.track_offsets
    return tables.reach[offsets[artist + 1]] - tables.reach[offsets[artist]] - memory.heard_popularity[artist]


@inner_kernel
def _state(tables: Tables, memory: RecentPlays) -> int:
    start, last = memory.span[0], memory.span[1] - 1
    kind = REPEAT * (memory.times_heard[memory.items[last]] > 1)
    kind += SAME * (last > start and memory.artists[last - 1] == memory.artists[last])
    return int(kind + CLASSES * (_unheard_of_artist(tables, memory) > 0))


@inner_kernel
def _weigh_classes(tables: Tables, memory: RecentPlays, person: Any) -> None:
    """A class with no item in it has no chance, and the others share its own."""
    sizes, chances, artist = memory.sizes, memory.chances, _last_artist(memory)
    artists = memory.artists[memory.span[0] : memory.span[1]]
    recency, of_artist, in_all = tables.recency[len(tables.recency) - len(artists) :], 0, 0
    for at in range(len(artists)):
        of_artist += recency[at] * (artists[at] == artist)
        in_all += recency[at]
    sizes[REPEAT + SAME], sizes[REPEAT] = of_artist, in_all - of_artist
    sizes[SAME] = _unheard_of_artist(tables, memory) if len(artists) else 0
    sizes[DISCOVERY] = tables.reach[-1] - memory.span[2] - sizes[SAME]
    state, total = _state(tables, memory) if len(artists) else 0, 0.0
    for kind in range(CLASSES):
        count = tables.transitions[person, state, kind] + POOLED_WEIGHT * tables.pooled[state, kind]
        chances[kind] = count * (tables.repeat_odds if kind >= REPEAT else 1.0) * (sizes[kind] > 0)
        total += chances[kind]
    for kind in range(CLASSES):
        chances[kind] /= total


@inner_kernel
def _chance(tables: Tables, memory: RecentPlays, item: Any, fresh: int) -> float:
    """After `_weigh_classes`, and given `_fresh_successors`."""
    kind = _class_of(tables, memory, item)
    within = _within_class(tables, memory, item, kind)
    if kind == DISCOVERY and fresh:
        within += tables.succession * (_succeeds(tables, memory, item) / fresh - within)
    return float(memory.chances[kind] * within)


@inner_kernel
def _within_class(tables: Tables, memory: RecentPlays, item: Any, kind: int) -> float:
    weight = 0
    if kind >= REPEAT:
        items = memory.items[memory.span[0] : memory.span[1]]
        recency = tables.recency[len(tables.recency) - len(items) :]
        for at in range(len(items)):
            weight += recency[at] * (items[at] == item)
    else:
        weight = tables.popularity[item]
    return float(weight / memory.sizes[kind]) if weight else 0.0


@inner_kernel
def _successors(tables: Tables, memory: RecentPlays) -> tuple[Any, Any]:
    if not memory.span[1]:
        return 0, 0
    last = memory.items[memory.span[1] - 1]
    return tables.successor_offsets[last], tables.successor_offsets[last + 1]


@inner_kernel
def _fresh_successors(tables: Tables, memory: RecentPlays) -> int:
    """How often the last item was followed by one that would be a discovery."""
    (start, stop), total = _successors(tables, memory), 0
    for at in range(start, stop):
        total += tables.successor_counts[at] * (memory.times_heard[np.uint32(tables.successors[at])] == 0)
    return total


@inner_kernel
def _succeeds(tables: Tables, memory: RecentPlays, item: Any) -> Any:
    start, stop = _successors(tables, memory)
    at = start + _count_up_to(tables.successors[start:stop], item) - 1
    return tables.successor_counts[at] if at >= start and tables.successors[at] == item else 0


@inner_kernel
def _count_up_to(rising: Any, value: Any) -> int:
    """A binary search with no branch to mispredict."""
    low, size = 0, len(rising)
    while size > 1:
        low += (size >> 1) * (rising[np.uint64(low + (size >> 1) - 1)] <= value)
        size -= size >> 1
    return low + int(size > 0 and rising[low] <= value)


@inner_kernel
def _next_play(tables: Tables, memory: RecentPlays, person: Any, key: Any, draws: int) -> tuple[Any, int]:
    """With the number of draws that the stream `key` has given by then."""
    _weigh_classes(tables, memory, person)
    lot, kind, artist = uniform(key, draws), DISCOVERY, _last_artist(memory)
    for candidate in range(CLASSES):
        if memory.chances[candidate] > 0 and lot >= 0:
            kind, lot = candidate, lot - memory.chances[candidate]
    point = below(key, draws + 1, memory.sizes[kind])
    if kind >= REPEAT:
        at = memory.span[1]
        while point >= 0:
            at -= 1
            point -= tables.recency[at - memory.span[1]] * (
                (memory.artists[at] == artist) == (kind == REPEAT + SAME)
            )
        return memory.items[at], draws + 2
    if kind == SAME:
        at = tables.track_offsets[artist] - 1
        while point >= 0:
            at += 1
            point -= tables.popularity[tables.tracks[at]] * (memory.times_heard[tables.tracks[at]] == 0)
        return tables.tracks[at], draws + 2
    fresh = _fresh_successors(tables, memory) if uniform(key, draws + 1) < tables.succession else 0
    if fresh:
        at, point = _successors(tables, memory)[0] - 1, below(key, draws + 2, fresh)
        while point >= 0:
            at += 1
            point -= tables.successor_counts[at] * (memory.times_heard[tables.successors[at]] == 0)
        return tables.successors[at], draws + 3
    item, draws = EMPTY, draws + 2
    while item == EMPTY or _class_of(tables, memory, item) != DISCOVERY:
        point, draws = below(key, draws, tables.reach[-1]), draws + 1
        item = tables.tracks[_count_up_to(tables.reach, point) - 1]
    return item, draws
