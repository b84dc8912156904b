"""The layouts that are recognised, and the names that columns usually have."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Final

USUAL_NAMES: Final = {
    "session": "session_id session session_key session_uuid sess_id sid visit_id user_session *session_id",
    "user": "user_id user user_name uid listener_id listener visitor_id customer_id member_id",
    "item": "item_id track_id song_id item iid product_id movie_id video_id article_id recording_id "
    "track_uri spotify_track_uri track_mbid parent_asin asin",
    "time": "timestamp time uts unix_time unix_timestamp epoch ts timestamp_ms time_ms date_time "
    "played_at listened_at event_time event_timestamp start_time started_at created_at utc_time end_time "
    "date event_date",
    "artist": "artist_id artist_uri artist_mbid",
    "artist_name": "artist_name artist artists performer",
    "title": "title track_name track_title song_name song_title recording_name item_name "
    "movie_title track song",
    "played": "ms_played played_ms play_time_ms play_duration_ms play_duration_milliseconds watch_time_ms "
    "listened_ms seconds_played played_seconds play_seconds play_duration_seconds listened_seconds",
    "visitor": "anonymous_id user_pseudo_id visitor_id client_id cookie_id",
    "order": "order seconds",  # where there is no time
    "synthetic": "synthetic",
}
"""For each role, the best name first. Case, spaces and punctuation do not count, and * is any start."""
ITEM_TABLE_NAMES: Final = {
    "item": USUAL_NAMES["item"] + " id",
    "artist": USUAL_NAMES["artist"],
    "artist_name": USUAL_NAMES["artist_name"],
    "title": USUAL_NAMES["title"] + " name",
}
NOT_USERS: Final = "album album_name album_id album_mbid release_name genre duration duration_ms ms_played"
"""A table of names and times with nothing but these beside them is one person's history."""


@dataclass(frozen=True)
class Layout:
    """An entry of layouts.toml. What follows a comma there is no part of its name."""

    name: str
    marks: str = ""  # columns that together tell this layout
    cells: Mapping[str, str] = field(default_factory=dict)  # or, with no header: names and patterns
    names: Mapping[str, str] = field(default_factory=dict)  # replace USUAL_NAMES, role by role
    # By column: a pattern that plays have or lack (or a number that they exceed), and what the others are.
    keep: Mapping[str, tuple[str | int, str]] = field(default_factory=dict)
    drop: Mapping[str, tuple[str | int, str]] = field(default_factory=dict)
    trim: Mapping[str, str] = field(default_factory=dict)  # by role: a pattern that is no part of the value
    personal: bool = False  # a person's own export: it needs no user, goes by names, and holds no play twice
    repeats: bool = False  # one play takes several rows
    ends: bool = False  # times are those at which plays end
    bare_quotes: bool = False  # between tabs, "Heroes" keeps its quotes
    only_numbers: bool = False  # so little tells it that columns which the user has numbered win
    shares_sessions: bool = True  # two users with one session id are two sessions
    time_unit: str | None = None
    offsets_a_second: int = 1  # of the role `offset`, which counts from the start of the session


_TEXT = Path(__file__).with_name("layouts.toml").read_text("utf-8").replace("'NAME'", r"'.*[^\d.].*'")
_ENTRIES = tomllib.loads(_TEXT.replace("'DATE", r"'(\d{1,4}[-/. ]\w+|[A-Za-z]+ \d+,?)[-/. ]\d+.*"))
LAYOUTS: Final = [Layout(name.partition(",")[0], **entry) for name, entry in _ENTRIES.items()]
TABLE: Final = Layout("table")
SESSIONS_30MUSIC: Final = Layout("30Music sessions", names={"offset": "playstart"}, shares_sessions=False)


def untyped(name: str) -> str:
    """Without RecBole's mark of the column's type."""
    return re.sub(r":(token|float)(_seq)?$", "", name, flags=re.IGNORECASE)


@lru_cache(4096)
def key(name: str) -> str:
    """What is compared of a column's name."""
    return re.sub(r"[\W_]", "", untyped(name).casefold())


def unquoted(name: str) -> str:
    """A spelling of the column that `--where` takes, and that needs no quotes in SQL or in a shell."""
    return re.sub(r"\W+", "_", untyped(name)).strip("_")


def columns_named(name: str, header: Sequence[str]) -> list[int]:
    """A name with RecBole's mark of a type needs that mark."""
    if name != untyped(name):
        return [n for n, own in enumerate(header) if own.lower() == name.lower()]
    fits = str.endswith if name.startswith("*") else str.__eq__
    return [n for n, own in enumerate(header) if own == name or (key(name) and fits(key(own), key(name)))]


def layout_of(header: Sequence[str]) -> Layout:
    marked = (layout for layout in LAYOUTS if layout.marks)
    return next((own for own in marked if all(columns_named(m, header) for m in own.marks.split())), TABLE)


_NAMES = (USUAL_NAMES, ITEM_TABLE_NAMES, *(layout.names for layout in LAYOUTS))
KNOWN_NAMES: Final = {key(name) for names in _NAMES for name in " ".join(names.values()).split()}
