"""How exposure moved between a run's first and last probe."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recloop_analytics.collection import Run
from recloop_analytics.database import Database, Member
from recloop_schemas.data.arrays import Floats

MOVERS = 10
LORENZ_POINTS = 201

_CHANGE = """
create table change as
select
    item_id, artist_id, title, artist_name, plays,
    sum(playlists) filter (where iteration = 0)::bigint as before,
    sum(playlists) filter (where iteration = {last})::bigint as after
from exposure
where iteration in (0, {last})
group by all
"""
_TRACKS = """
select
    coalesce(title, 'track ' || item_id) as name, coalesce(artist_name, 'artist ' || artist_id) as artist,
    item_id as id, plays, before, after
from change
"""
_ARTISTS = """
select
    coalesce(min(artist_name), 'artist ' || artist_id) as name, null as artist, artist_id as id,
    sum(plays)::bigint as plays, sum(before)::bigint as before, sum(after)::bigint as after
from change
where artist_id is not null
group by artist_id
"""


@dataclass(frozen=True)
class Shift:
    run: Run
    last: int
    lorenz: tuple[Floats, Floats]  # first and last, each (LORENZ_POINTS,)
    movers: dict[str, list[dict[str, Any]]]  # by heading
    vanished: int
    appeared: int


def shift_of(run: Run) -> Shift:
    last = run.snapshot.iterations - 1
    with Database([Member(run.snapshot)]) as database:
        database.table(_CHANGE.format(last=last))
        before, after = (column.to_numpy() for column in database.table("select before, after from change"))
        movers = {
            f"{noun} that {verb} most": database.table(
                f"from ({query}) where {gain} > 0 order by {gain} desc, id limit {MOVERS}"
            ).to_pylist()
            for noun, query in (("Tracks", _TRACKS), ("Artists", _ARTISTS))
            for verb, gain in (("gained", "after - before"), ("lost", "before - after"))
        }
    return Shift(
        run,
        last,
        (_lorenz(before), _lorenz(after)),
        {heading: rows for heading, rows in movers.items() if rows},
        vanished=int(np.count_nonzero((before > 0) & (after == 0))),
        appeared=int(np.count_nonzero((before == 0) & (after > 0))),
    )


def _lorenz(counts: np.ndarray[Any, Any]) -> Floats:
    """The share of all slots held by the least shown share of the items, at even steps from 0 to 1."""
    held = np.append(0, np.cumsum(np.sort(counts))) / (counts.sum() or np.nan)
    curve: Floats = np.interp(np.linspace(0, len(counts), LORENZ_POINTS), np.arange(len(held)), held)
    return curve
