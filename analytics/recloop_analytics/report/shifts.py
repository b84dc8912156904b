"""How exposure moved between an arm's first and last probe, on average over its seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from recloop_analytics.database import Database, Member
from recloop_analytics.definitions import literal
from recloop_analytics.runs import Run
from recloop_schemas.data.arrays import Floats

MOVERS = 10
LORENZ_POINTS = 201

_CHANGE = """
create table change as
select
    run, item_id, artist_id, title, artist_name, plays,
    sum(playlists) filter (where iteration = 0)::bigint as before,
    sum(playlists) filter (where iteration = {last})::bigint as after
from exposure
where iteration in (0, {last})
group by all
"""
_TRACKS = """
select
    title as name, artist_name as artist, artist_id,
    item_id as id, plays, before, after
from change
"""
_ARTISTS = """
select
    min(artist_name) as name, null as artist, null as artist_id, artist_id as id,
    sum(plays)::bigint as plays, sum(before)::bigint as before, sum(after)::bigint as after
from change
where artist_id is not null
group by run, artist_id
"""
_MOVERS = """
select
    id, name, artist, artist_id, plays, avg(before) as before, avg(after) as after,
    count(*) filter (where {gain} > 0) as seeds
from ({query})
group by id, name, artist, artist_id, plays
having sum({gain}) > 0
order by sum({gain}) desc, id
limit {count}
"""
_ARTIST_SHARES = """
select coalesce(min(artist_name), 'artist ' || artist_id) as name, artist_id, sum(share) / {seeds} as share
from (
    select run, item_id, playlists / nullif(sum(playlists) over (partition by run), 0) as share
    from exposure where iteration = {iteration}
)
join items using (run, item_id)
where artist_id is not null and attributes[{attribute}] = {value}
group by artist_id
"""


@dataclass(frozen=True)
class Shift:
    arm: str
    seeds: int
    last: int
    lorenz: tuple[Floats, Floats]  # first and last, each (LORENZ_POINTS,)
    movers: dict[tuple[str, str], list[dict[str, Any]]]  # by "track" or "artist", and "gained" or "lost"
    vanished: int
    appeared: int


def shift_of(runs: Sequence[Run]) -> Shift:
    last = min(run.snapshot.iterations for run in runs) - 1
    with _database(runs) as database:
        database.table(_CHANGE.format(last=last))
        columns = database.table("select before, after from change order by run")
        before, after = (column.to_numpy().reshape(len(runs), -1) for column in columns)
        movers = {
            (noun, verb): database.table(_MOVERS.format(query=query, gain=gain, count=MOVERS)).to_pylist()
            for noun, query in (("track", _TRACKS), ("artist", _ARTISTS))
            for verb, gain in (("gained", "after - before"), ("lost", "before - after"))
        }
    return Shift(
        runs[0].arm,
        len(runs),
        last,
        (_lorenz(before), _lorenz(after)),
        {heading: rows for heading, rows in movers.items() if rows},
        vanished=round(np.count_nonzero((before > 0) & (after == 0)) / len(runs)),
        appeared=round(np.count_nonzero((before == 0) & (after > 0)) / len(runs)),
    )


def artist_shares(
    runs: Sequence[Run], iteration: int, group: tuple[str, str]
) -> dict[tuple[str, str], float]:
    """The share of all slots that each artist's items in the group hold, by the artist's name and id."""
    attribute, value = map(literal, group)
    query = _ARTIST_SHARES.format(seeds=len(runs), iteration=iteration, attribute=attribute, value=value)
    with _database(runs) as database:
        return {
            (row["name"], row["artist_id"]): row["share"] or 0 for row in database.table(query).to_pylist()
        }


def _database(runs: Sequence[Run]) -> Database:
    return Database([Member(run.snapshot, {"run": number}) for number, run in enumerate(runs)])


def _lorenz(counts: np.ndarray[Any, Any]) -> Floats:
    """The share of all slots held by the least shown share of the items, at even steps from 0 to 1.

    `counts` are (seeds, items), and the curve is the mean of the seeds' own.
    """
    held = np.append(0, np.cumsum(np.sort(counts).sum(axis=0))) / (counts.sum() or np.nan)
    curve: Floats = np.interp(np.linspace(0, len(held) - 1, LORENZ_POINTS), np.arange(len(held)), held)
    return curve
