"""Synthetic listening: artists in genres, a long tail, sessions on topic, and users who return to theirs."""

import math
from dataclasses import dataclass, replace
from typing import Final

import numpy as np
import pandas as pd

from recloop_ingest.limits import MAX_ITEMS, MAX_SESSIONS
from recloop_schemas.data.arrays import EMPTY, Floats, Int64s, offsets_of
from recloop_schemas.errors import InputError


@dataclass(frozen=True)
class Shape:
    sessions: int
    items: int
    artists: int
    mean_length: float = 7.444
    max_length: int = 30
    spread: float = 0.6  # of the logarithm of session lengths
    skew: float = 1.42  # of the log-normal appeal of items; it sets the Gini of plays


SHAPES: Final = {
    "nowplaying": Shape(128_077, 60_416, 11_461),
    "30music": Shape(166_000, 446_000, 60_000, mean_length=16.87, max_length=200, spread=0.9, skew=1.8),
}
DEFAULT_SESSIONS: Final = 10_000
ARTISTS_IN_SCENE: Final = 8
MOVES: Final = (0.30, 0.20, 0.35, 0.12, 0.03)
"""Chances that a play is the scene's next track, or any by the same artist, scene, genre or catalogue."""
START: Final = 1_577_836_800  # 2020-01-01
DAYS: Final = 365
SECONDS_A_PLAY: Final = 210
SESSIONS_A_USER, FAVOURITES, LOYALTY = 10, 4, 0.6
"""A user has so many favourite scenes, and a session starts in one of them with this chance."""
NEW_SHARE: Final = 0.05
"""Of the items, which come out during the log."""


@dataclass(frozen=True)
class _Catalogue:
    """One value per item. Artists, scenes and genres are nested runs of neighbouring items."""

    artist: Int64s
    scene: Int64s
    genre: Int64s
    appeal: Floats


class Synthetic:
    """Sizes left out come from `shape`, or else follow those given. `scale` multiplies all three."""

    def __init__(
        self,
        sessions: int | None = None,
        items: int | None = None,
        artists: int | None = None,
        shape: str | None = None,
        scale: float = 1.0,
        seed: int = 0,
        users: int | None = None,
        releases: float = NEW_SHARE,
    ) -> None:
        if seed < 0:
            raise InputError(f"seed must be 0 or more, not {seed}")
        self._size, self._seed = _size(sessions, items, artists, shape, scale), seed
        if not 0 <= (users or 0) <= MAX_SESSIONS or not 0 <= releases < 1:
            raise InputError(
                f"users must be from 0 to {MAX_SESSIONS:,}, and releases a share from 0 and below 1"
            )
        self._users = (
            -(-self._size.sessions // SESSIONS_A_USER) if users is None else math.ceil(users * scale)
        )
        self._catalogue = _catalogue(self._size, seed)
        random = np.random.default_rng([seed, 2])
        is_new = random.permutation(self._size.items) < int(releases * self._size.items)
        self._released = START + np.where(is_new, 1, -1) * random.integers(1, DAYS * 86_400, self._size.items)

    def log(self) -> pd.DataFrame:
        """Plays in session-rec columns, and a column `Synthetic` that marks them wherever they are saved.

        Every item is played, as long as there are plays enough, and none before its release.
        """
        size, random = self._size, np.random.default_rng([self._seed, 1])
        lengths, (user, favourite) = _lengths(size, random), self._favourites()
        played = _play_the_rest(_walk(self._catalogue, lengths, favourite, random), size.items, random)
        session = np.repeat(np.arange(size.sessions), lengths)
        position = np.arange(len(session)) - offsets_of(lengths)[session]
        starts = START + np.sort(random.integers(DAYS * 86_400, size=size.sessions))
        times = starts[session] + position * SECONDS_A_PLAY
        played = self._await_releases(played, times)
        columns = {
            "SessionId": session + 1,
            "ItemId": played + 1,
            "Time": times,
            "ArtistId": self._catalogue.artist[played] + 1,
            **({"UserId": user[session] + 1} if self._users else {}),
            "Synthetic": np.ones(len(session), np.int8),
        }
        return pd.DataFrame(columns, copy=False)

    def _favourites(self) -> tuple[Int64s, Int64s]:
        """For each session its user, and an item of the scene that it starts in, or `EMPTY` for any."""
        random = np.random.default_rng([self._seed, 3])
        sessions = self._size.sessions
        appeal = self._catalogue.appeal
        activity = random.lognormal(0, 1, users := max(1, self._users))
        user = random.choice(users, sessions, p=activity / activity.sum())
        favourites = random.choice(len(appeal), (users, FAVOURITES), p=appeal / appeal.sum())
        is_loyal = random.random(sessions) < LOYALTY * bool(self._users)
        return user, np.where(is_loyal, favourites[user, random.integers(FAVOURITES, size=sessions)], EMPTY)

    def _await_releases(self, played: Int64s, times: Int64s) -> Int64s:
        """A play before its item's release goes to an old neighbour. An item is out by its last play."""
        latest, old = np.zeros_like(self._released), np.flatnonzero(self._released < START)
        np.maximum.at(latest, played, times)
        self._released = np.where(latest > 0, np.minimum(self._released, latest), self._released)
        neighbours = old.take(np.searchsorted(old, played), mode="clip")
        return np.where(times < self._released[played], neighbours, played)

    def item_table(self) -> pd.DataFrame:
        """Titles, artist names, genres, and the dates of release as `log` has settled them."""
        artist, genre = self._catalogue.artist, self._catalogue.genre
        table = pd.DataFrame({"ItemId": np.arange(len(artist)) + 1, "ArtistId": artist + 1})
        return table.assign(
            Title="Synthetic track " + table["ItemId"].astype(str),
            ArtistName="Synthetic artist " + table["ArtistId"].astype(str),
            genre="Synthetic genre " + pd.Series(genre + 1).astype(str),
            released=np.datetime_as_string(self._released.astype("datetime64[s]"), "D"),
        )


def _size(
    sessions: int | None, items: int | None, artists: int | None, shape: str | None, scale: float
) -> Shape:
    if shape is not None and shape not in SHAPES:
        raise InputError(f"there is no shape {shape!r}; choose {' or '.join(SHAPES)}")
    for name, value in {"sessions": sessions, "items": items, "artists": artists, "scale": scale}.items():
        if value is not None and not 0 < value < float("inf"):
            raise InputError(f"{name} must be above 0, not {value}")
    like = SHAPES[shape or "nowplaying"]
    sessions = sessions or (like.sessions if shape else DEFAULT_SESSIONS)
    items = items or max(sessions * like.items // like.sessions, artists or 10)
    artists = artists or max(items * like.artists // like.items, 1)
    if artists > items:
        raise InputError(f"{artists:,} artists need at least as many items, not {items:,}")
    if sessions * scale > MAX_SESSIONS or items * scale > MAX_ITEMS:
        raise InputError(f"a log holds at most {MAX_SESSIONS:,} sessions and {MAX_ITEMS:,} items")
    sessions, items, artists = (max(round(count * scale), 1) for count in (sessions, items, artists))
    return replace(like, sessions=sessions, items=items, artists=artists)


def _catalogue(size: Shape, seed: int) -> _Catalogue:
    random = np.random.default_rng([seed, 0])
    fame = random.lognormal(0, 1.2, size.artists)
    tracks = 1 + random.multinomial(size.items - size.artists, fame / fame.sum())
    artist = np.repeat(np.arange(size.artists), tracks)
    scene = artist // ARTISTS_IN_SCENE
    scenes = scene[-1] + 1
    genre = scene * min(int(np.ceil(np.sqrt(scenes))), 40) // scenes
    return _Catalogue(artist, scene, genre, random.lognormal(0, size.skew, size.items))


def _lengths(size: Shape, random: np.random.Generator) -> Int64s:
    """Log-normal from 2 plays up, with the median that gives the shape's mean."""
    lengths = np.arange(2, size.max_length + 1)
    medians = np.linspace(2, size.mean_length, 2001)[:, None]
    chances = np.exp(-0.5 * (np.log(lengths / medians) / size.spread) ** 2) / lengths  # (medians, lengths)
    chances /= chances.sum(axis=1, keepdims=True)
    best = np.abs(chances @ lengths - size.mean_length).argmin()
    return random.choice(lengths, size.sessions, p=chances[best])


def _walk(catalogue: _Catalogue, lengths: Int64s, favourite: Int64s, random: np.random.Generator) -> Int64s:
    """Every session's plays, end to end. All sessions take their next step at once."""
    groups = [catalogue.scene, catalogue.artist, catalogue.scene, catalogue.genre, catalogue.genre * 0]
    # (moves, items): the run of items that each move stays within
    lows = np.stack([np.searchsorted(group, group, "left") for group in groups])
    highs = np.stack([np.searchsorted(group, group, "right") for group in groups])
    appeal = np.concatenate([[0], np.cumsum(catalogue.appeal)])

    def draw(low: Int64s, high: Int64s) -> Int64s:
        drawn = np.searchsorted(appeal, random.uniform(appeal[low], appeal[high]), "right") - 1
        return np.minimum(drawn, high - 1)

    offsets = offsets_of(lengths)
    played = np.empty(offsets[-1], np.int64)
    at, end = offsets[:-1], offsets[1:]
    played[at] = draw(
        *(np.where(favourite == EMPTY, ends[-1, 0], ends[0, favourite]) for ends in (lows, highs))
    )
    while (going := at + 1 < end).any():
        at, end = at[going] + 1, end[going]
        last, move = played[at - 1], random.choice(len(MOVES), len(at), p=MOVES)
        low, high = lows[move, last], highs[move, last]
        drawn = draw(low, high)
        following = low + (last + 1 - low) % (high - low)
        played[at] = np.where((move == 0) | (drawn == last), following, drawn)
    return played


def _play_the_rest(played: Int64s, items: int, random: np.random.Generator) -> Int64s:
    """Hand plays that others can spare to the items with none. Pairing them in order keeps the topic."""
    kept = np.full(items, -1)
    kept[played] = np.arange(len(played))
    spare = np.ones(len(played), bool)
    spare[kept[kept >= 0]] = False
    unplayed = np.flatnonzero(kept < 0)[: spare.sum()]
    given = random.choice(np.flatnonzero(spare), len(unplayed), replace=False)
    played[given[np.argsort(played[given], kind="stable")]] = unplayed
    return played
