"""Public logs, against counts made with the csv and json modules."""

import csv
import gzip
import json
from collections import defaultdict
from datetime import datetime
from itertools import pairwise

import pytest

from recloop_ingest.load import load
from recloop_schemas.settings.data import DataSettings

pytestmark = pytest.mark.real_data


def rows(path, **dialect):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.reader(file, **dialect))


def counts(path, **settings):
    _, reading = load(path, settings=DataSettings(**settings))
    return reading.events, reading.sessions, reading.items, reading.artists


def counts_by_user(plays):
    """Plays are (user, time, item, artist)."""
    times = defaultdict(list)
    for user, time, _, _ in plays:
        times[user].append(datetime.fromisoformat(time).timestamp() if "-" in str(time) else float(time))
    pauses = sum(b - a >= 1800 for own in times.values() for a, b in pairwise(sorted(own)))
    artists = {play[3] for play in plays} - {None}
    return len(plays), len(times) + pauses, len({play[2] for play in plays}), len(artists)


@pytest.mark.parametrize("name", ["test", "last60d"])
def test_nowplaying(real_data, name):
    path = real_data / f"nowplaying_{name}.tsv.gz"
    sessions, items, _, artists = zip(*rows(path, delimiter="\t")[1:], strict=True)
    assert counts(path) == (len(items), len(set(sessions)), len(set(items)), len(set(artists)))


def test_nowplaying_has_its_published_sizes(real_data):
    assert counts(real_data / "nowplaying_train.tsv.gz") == (953_381, 128_077, 60_416, 11_461)


def test_classic_rock_radio(real_data):
    path = real_data / "classic_rock_radio.csv.gz"
    plays = [
        (station, time, (artist, song), artist) for song, artist, station, time, *_ in rows(path)[1:] if song
    ]
    assert counts(path, user_column="callsign") == counts_by_user(plays)


def test_lastfm_1k(real_data):
    path = real_data / "layouts/lastfm1k_5000.tsv"
    plays = [
        (user, time, track_id or (artist, track), artist_id or artist)
        for user, time, artist_id, artist, track_id, track in rows(
            path, delimiter="\t", quoting=csv.QUOTE_NONE
        )
    ]
    assert counts(path) == counts_by_user(plays)


def test_30music(real_data):
    path = real_data / "layouts/30music_sessions_1line.idomaar"
    tracks = json.loads(path.read_text().partition(" ")[2])["objects"]
    assert counts(path) == (len(tracks), 1, len({track["id"] for track in tracks}), 0)


def test_nowplaying_rs(real_data):
    path = real_data / "layouts/nowplaying-rs.csv"
    assert counts(path) == counts_by_user(
        {(user, time, track, None) for _, user, track, _, time in rows(path)[1:]}
    )


def test_listenbrainz(real_data):
    path = real_data / "layouts/listenbrainz_dump_2019.jsonl"
    plays = []
    for listen in map(json.loads, path.read_text().splitlines()):
        artist, track = (listen["track_metadata"][name] for name in ("artist_name", "track_name"))
        plays.append((listen["user_name"], listen["listened_at"], (artist, track), artist))
    assert counts(path) == counts_by_user(plays)


def test_movielens(real_data):
    path = real_data / "layouts/ml-100k.inter"
    plays = [(user, time, item, None) for user, item, _, time in rows(path, delimiter="\t")[1:]]
    assert counts(path) == counts_by_user(plays)
    assert load(path)[0].catalogue.table["title"][0].as_py() == "Toy Story"
