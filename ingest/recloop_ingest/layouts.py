"""The layouts that are recognised, and the names that columns usually have."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final

USUAL_NAMES: Final = {
    "session": "session_id session session_key session_uuid sess_id sid visit_id",
    "user": "user_id user user_name uid listener_id listener visitor_id customer_id member_id",
    "item": "item_id track_id song_id item iid product_id movie_id video_id article_id recording_id "
    "track_uri spotify_track_uri track_mbid",
    "time": "timestamp time uts unix_time unix_timestamp epoch ts timestamp_ms time_ms date_time "
    "played_at listened_at event_time event_timestamp start_time started_at created_at utc_time end_time "
    "date event_date",
    "artist": "artist_id artist_uri artist_mbid",
    "artist_name": "artist_name artist artists performer",
    "title": "title track_name track_title song_name song_title recording_name item_name "
    "movie_title track song",
    "synthetic": "synthetic",
}
"""For each role, the best name first. Case, spaces and punctuation do not count."""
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
    name: str
    marks: str = ""  # columns that together tell this layout
    names: Mapping[str, str] = field(default_factory=dict)  # replace USUAL_NAMES, role by role
    cells: Mapping[str, str] = field(default_factory=dict)  # with no header: each column's name and pattern
    personal: bool = False  # an export of one person's history: it needs no user, and keeps none
    repeats: bool = False  # one play takes several rows
    bare_quotes: bool = False  # between tabs, "Heroes" keeps its quotes
    offsets_a_second: int = 1  # of the role `offset`, which counts from the start of the session


_BY_NAMES: Final = {"item": "", "artist": ""}  # these exports give ids to only some plays of a track
_DATE: Final = r"(\d{1,4}[-/. ]\w+|[A-Za-z]+ \d+,?)[-/. ]\d+.*"

TABLE: Final = Layout("table")
SESSIONS_30MUSIC: Final = Layout("30Music sessions", names={"offset": "playstart"})
LAYOUTS: Final = (
    Layout("RecBole", "item_id:token"),
    Layout(
        "Diginetica",
        "session_id item_id timeframe eventdate",
        {"user": "", "time": "eventdate", "offset": "timeframe"},
        offsets_a_second=1000,
    ),
    Layout("session-rec", "SessionId ItemId Time"),
    Layout("#nowplaying-RS", "user_id track_id hashtag created_at", repeats=True),
    Layout(
        "ListenBrainz",
        "listened_at track_metadata.track_name",
        {"artist_name": "track_metadata.artist_name", "title": "track_metadata.track_name"},
        personal=True,
    ),
    Layout("Last.fm export", "uts utc_time artist track", _BY_NAMES, personal=True),
    Layout("Spotify history", "endTime artistName trackName", _BY_NAMES, personal=True),
    Layout(
        "Spotify extended history",
        "ts master_metadata_track_name",
        {
            **_BY_NAMES,
            "artist_name": "master_metadata_album_artist_name",
            "title": "master_metadata_track_name",
        },
        personal=True,
    ),
)
HEADERLESS: Final = (
    Layout(
        "Last.fm 1K",
        cells={
            "user": ".+",
            "time": _DATE,
            "artist_id": r"\S*",
            "artist": r".*[^\d.].*",
            "track_id": r"\S*",
            "track": r".*[^\d.].*",
        },
        bare_quotes=True,
    ),
    Layout(
        "Last.fm export",
        cells={
            "artist": r".*\D.*",
            "album": ".*",
            "track": ".+",
            "time": r"\d\d? [A-Za-z]{3} \d{4},? \d\d?:\d\d",
        },
        personal=True,
    ),
    Layout(
        "Yoochoose",
        cells={"session": r"\d+", "time": _DATE + r":\d\d[.,]\d{3}.*", "item": r"\d+", "category": r"\w*"},
    ),
)


def untyped(name: str) -> str:
    """Without RecBole's mark of the column's type."""
    return re.sub(r":(token|float)(_seq)?$", "", name, flags=re.IGNORECASE)


def key(name: str) -> str:
    """What is compared of a column's name."""
    return re.sub(r"[\W_]", "", untyped(name).casefold())


def layout_of(header: Sequence[str]) -> Layout:
    keys = {key(name) for name in header} | {name.lower() for name in header}
    for layout in LAYOUTS:
        if all((mark if ":" in mark else key(mark)) in keys for mark in layout.marks.split()):
            return layout
    return TABLE
