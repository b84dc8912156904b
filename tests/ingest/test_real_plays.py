"""A row that is known to be no play is dropped and counted. A doubt is refused, with advice that works."""

import json

import pandas as pd
import pytest

from tests.ingest.reading import Log, T, advised, lines, refusal, spotify, table


def test_tracks_played_for_under_30_seconds_are_skips(write):
    path = write(spotify((1, "a", 200), (2, "b", 29.999), (3, "c", 30), (4, "d", 0)), "history.json")
    log = Log(path)
    assert log.sessions == [["Ada - a", "Ada - c"]]
    assert log.drops == {"plays of under 30 s": (2, "history.json, record 2")}
    assert Log(path, min_play_seconds=0).reading.events == 4
    assert Log(path, min_play_seconds=100).sessions == [["Ada - a"]]
    assert Log(path, where="msPlayed > 0").reading.events == 3
    assert Log(path, where="trackName <> 'a'").sessions == [["Ada - c"]]
    assert Log(path, where="msPlayed < 100000", min_play_seconds=1).sessions == [["Ada - b", "Ada - c"]]


def test_spotifys_unknown_track_is_no_item(write):
    def play(minute, artist, title):
        names = {"master_metadata_album_artist_name": artist, "master_metadata_track_name": title}
        return {"ts": f"2024-05-02T09:0{minute}:00Z", "ms_played": 50_000, **names}

    log = Log(write(json.dumps([play(1, "Ada", "a"), play(2, "Unknown Artist", "Unknown Track")])))
    assert (log.sessions, log.drops["rows with no item"][0]) == ([["Ada - a"]], 1)


def test_a_spotify_export_that_went_through_a_spreadsheet(write):
    rows = ['2024-05-02 09:01,Ada,a,"201,000"', "2024-05-02 09:02,Ada,b,900", "2024-05-02 09:03,Ada,c,"]
    log = Log(write("\n".join(["End Time,Artist Name,Track Name,Ms Played", *rows])))
    assert log.sessions == [["Ada - a", "Ada - c"]]


def test_short_videos_are_plays(write):
    path = write(table((1, "a", T, 900), (1, "b", T + 1, 40_000), header="user,video_id,time,play_time_ms"))
    assert Log(path).sessions == [["a", "b"]]
    assert Log(path, min_play_seconds=5).sessions == [["b"]]


def test_a_least_time_played_is_refused_where_the_log_has_none(write):
    assert "no column like ms_played" in refusal(write(table((1, "a", T))), min_play_seconds=30)
    assert "--min-play-seconds 0 keeps them" in refusal(write(spotify((1, "a", 3))))


def test_deezer(tmp_path):
    plays = [("a", "Ada", "X1", 180, "2024-05-02 09:00:00"), ("b", "Ada", "X2", 4, "2024-05-02 09:03:00")]
    with pd.ExcelWriter(tmp_path / "deezer.xlsx") as book:
        pd.DataFrame({"Song Title": ["z"], "Artist": ["Ada"]}).to_excel(book, sheet_name="liked", index=False)
        columns = ["Song Title", "Artist", "ISRC", "Listening Time", "Date"]
        pd.DataFrame(plays, columns=columns).to_excel(book, sheet_name="history", index=False)
    assert Log(tmp_path / "deezer.xlsx").sessions == [["Ada - a"]]


@pytest.mark.parametrize(
    "header", ["", "#ARTIST\t#ALBUM\t#TITLE\t#TRACKNUM\t#LENGTH\t#RATING\t#TIMESTAMP\t#ID\n"]
)
def test_a_players_scrobbler_log(write, header):
    rows = "".join(
        f"Ada\tOne\t{title}\t1\t200\t{rating}\t{T + n}\t\n"
        for n, (title, rating) in enumerate(["aL", "bS", "cL"])
    )
    path = write(f"#AUDIOSCROBBLER/1.1\n#TZ/UTC\n{header}{rows}", ".scrobbler.log")
    assert Log(path).sessions == [["Ada - a", "Ada - c"]]


def test_apple_music_counts_the_end_of_a_play(write):
    events = [
        ("a", "PLAY_START", 0),
        ("a", "PLAY_END", 99_000),
        ("a", "LYRIC_DISPLAY", 0),
        ("b", "PLAY_END", 800),
    ]
    rows = [("Ada", *event, f"2024-05-02T09:0{n}:00Z") for n, event in enumerate(events)]
    header = "Artist Name,Song Name,Event Type,Play Duration Milliseconds,Event Start Timestamp"
    assert Log(write(table(*rows, header=header))).sessions == [["Ada - a"]]


def test_youtube_history_has_videos_and_no_adverts(write):
    def watched(minute, video, **more):
        link = {
            "titleUrl": f"https://music.youtube.com/watch?v={video}",
            "subtitles": [{"name": "Ada - Topic"}],
        }
        return (
            {"header": "YouTube", "title": f"Watched {video}!", "time": f"2024-05-02T09:0{minute}:00Z"}
            | link
            | more
        )

    history = [watched(3, "b"), watched(2, "ad", details=[{"name": "From Google Ads"}]), watched(1, "a")]
    log = Log(write(json.dumps(history), "watch-history.json"))
    assert log.sessions == [["a", "b"]]
    assert (log.items["a"]["title"], log.items["a"]["artist_name"]) == ("a!", "Ada")


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("is_click", ["1", "0", "1", "0"]),
        ("Clicked", ["TRUE", "FALSE", "TRUE", "FALSE"]),
        ("label", ["1.0", "0.0", "1.0", "0.0"]),
        ("skipped", ["False", "True", "", "True"]),
        ("Event Type", ["view", "addtocart", "view", "purchase"]),
        ("action", ["play", "like", "play", "dislike"]),
        ("behavior_type", ["pv", "cart", "pv", "buy"]),
        ("what", ["listen", "unlike", "listen", "like"]),
    ],
)
def test_a_column_that_leaves_a_doubt_is_refused_and_its_advice_keeps_the_plays(write, column, values):
    rows = [(1, item, T + n, value) for n, (item, value) in enumerate(zip("abcd", values, strict=True))]
    path = write(table(*rows, header=f"user,item,time,{column}"))
    message = refusal(path)
    assert all(repr(word) in message for word in [column, *values])
    log = Log(path, where=advised(message, "--where"))
    assert (log.sessions, log.drops["rows that --where leaves out"][0]) == ([["a", "c"]], 2)
    assert column in refusal(path, where="item <> 'z'")


def test_a_doubt_that_only_a_late_row_raises(write):
    rows = [(1, n, T + n, "view") for n in range(3000)]
    assert "'cart' (1)" in refusal(write(table(*rows, (1, 1, T, "cart"), header="user,item,time,event")))


@pytest.mark.parametrize(("column", "value"), [("event", "view"), ("is_click", 1), ("skipped", "false")])
def test_a_column_that_says_all_are_plays_raises_no_doubt(write, column, value):
    path = write(table((1, "a", T, value), (1, "b", T + 1, value), header=f"user,item,time,{column}"))
    assert Log(path).sessions == [["a", "b"]]


def test_a_time_played_in_an_unknown_unit_is_asked_about(write):
    path = write(table((1, "a", T, 3), (1, "b", T + 1, 200), header="user,track_id,time,play_duration"))
    assert "play_duration >= N" in refusal(path)
    assert Log(path, where="play_duration >= 30").sessions == [["b"]]


KEEPS_A_AND_C = {
    "KuaiRand": ("user_id,video_id,time_ms,is_click,play_time_ms", "7,{},{}000,{},900", "1", "0"),
    "RetailRocket": ("visitorid,itemid,timestamp,event,transactionid", "7,{},{}000,{},", "view", "addtocart"),
    "REES46": ("product_id,event_time,event_type,user_id,user_session", "{},{},{},7,s", "view", "cart"),
    "OTTO": ("session,aid,ts,type", "7,{},{},{}", "clicks", "orders"),
    "Yambda": ("uid,item_id,timestamp,is_organic,played_ratio_pct", "7,{},{},1,{}", "51", "50"),
    "MSSD": ("session_id,track_id_clean,session_position,skip_2", "s,{},{},{}", "false", "true"),
    "Google Analytics": (
        "user_pseudo_id,item_id,event_timestamp,event_name",
        "7,{},{},{}",
        "view_item",
        "purchase",
    ),
}


@pytest.mark.parametrize("layout", KEEPS_A_AND_C)
def test_a_known_layout_drops_what_is_no_play_unless_where_names_the_column(write, layout):
    header, row, play, other = KEEPS_A_AND_C[layout]
    rows = [
        row.format(item, T + n, value)
        for n, (item, value) in enumerate(zip("abc", (play, other, play), strict=True))
    ]
    path = write("\n".join([header, *rows]))
    log = Log(path)
    assert (log.reading.layout, log.sessions) == (layout, [["a", "c"]])
    [(reason, dropped)] = log.drops.items()
    assert dropped == (1, "plays.csv, line 3")
    column = reason.removesuffix(")").rpartition("(by ")[2]
    assert Log(path, where=f"{column} is not null").sessions == [["a", "b", "c"]]


def test_yambda_with_likes_and_its_artists(tmp_path):
    events = [("listen", 100), ("like", None), ("listen", 20), ("listen", 130), ("listen", 90)]
    frame = pd.DataFrame(events, columns=["event_type", "played_ratio_pct"])
    frame = frame.assign(uid=5, timestamp=[0, 5, 200, 400, 25_000_000], item_id=[1, 1, 2, 3, 1], is_organic=1)
    (tmp_path / "flat/50m").mkdir(parents=True)
    frame.to_parquet(tmp_path / "flat/50m/multi_event.parquet")
    pd.DataFrame({"artist_id": [8, 9], "item_id": [1, 3]}).to_parquet(
        tmp_path / "artist_item_mapping.parquet"
    )
    log = Log(tmp_path / "flat/50m/multi_event.parquet")
    assert (log.sessions, log.items["3"]["artist_id"]) == ([["1", "3"], ["1"]], "9")
    assert log.reading.time_span == "289.4 days from an unknown start"


def test_otto_has_a_list_of_events_for_each_session(write):
    def session(number, *events):
        return {"session": number, "events": [{"aid": a, "ts": (T + a) * 1000, "type": t} for a, t in events]}

    path = write(lines(session(0, (1, "clicks"), (2, "carts"), (3, "clicks")), session(1, (4, "clicks"))))
    assert Log(path).train == {"0": ["1", "3"], "1": ["4"]}
