import bz2
import gzip
import json

import pandas as pd
import pytest

from recloop_ingest.load import load
from recloop_schemas.settings.data import DataSettings
from tests.ingest.reading import Log, T, refusal, table

MBID = "f1b1cf71-bd35-4e99-8624-24a6e15f133a"


def test_session_rec_with_columns_in_any_order(write):
    text = f"Time\tArtistId\tItemId\tSessionId\n{T + 2}\t9\tb\t1\n{T + 1.5}\t8\ta\t1\n"
    log = Log(write(text, "np_train_full.txt"))
    assert (log.reading.layout, log.train, log.times) == ("session-rec", {"1": ["a", "b"]}, [T + 1.5, T + 2])
    assert [item["artist_id"] for item in log.items.values()] == ["8", "9"]


def test_a_session_rec_folder_is_training_and_test_without_the_copies(write):
    header = "SessionId,ItemId,Time"
    train = table((1, "a", 1), (1, "b", 2), header=header)
    for name in ("train_full", "train_tr", "train_valid"):
        write(train, f"np/np_{name}.txt")
    log = Log(write(table((2, "b", 3), (2, "a", 4), header=header), "np/np_test.txt").parent)
    assert (log.train, log.test, log.reading.events) == ({"1": ["a", "b"]}, {"2": ["b", "a"]}, 4)
    assert "several" in refusal(write(train, "np/np_train_full.1.txt").parent)


def test_recbole_finds_the_item_file_beside_it(write):
    write("item_id:token\tmovie_title:token_seq\tclass:token_seq\n1\tAlien\tHorror\n2\tUp\t\n", "ml.item")
    path = write(f"user_id:token\titem_id:token\ttimestamp:float\n5\t2\t{T}\n5\t1\t{T + 1}\n", "ml.inter")
    log = Log(path)
    assert (log.reading.layout, log.train) == ("RecBole", {"5#1": ["2", "1"]})
    assert [(item["title"], item["attributes"]) for item in log.items.values()] == [
        ("Alien", [("class", "Horror")]),
        ("Up", []),
    ]
    assert Log(path.parent).everything == log.everything


def test_lastfm_1k_keeps_bare_quotes_and_names_tracks_without_ids(write):
    rows = [
        ("user_1", "2009-05-04T23:08:57Z", MBID, "Bowie", "", '"Heroes'),
        ("user_1", "2009-05-04T23:04:00Z", MBID, "Bowie", "", '"Heroes"'),
        ("user_1", "2009-05-04T23:00:00Z", "", "Other", MBID, 'Mix 12"'),
    ]
    log = Log(write("".join("\t".join(row) + "\n" for row in rows), "userid-timestamp.tsv"))
    assert log.sessions == [[MBID, 'Bowie - "Heroes"', 'Bowie - "Heroes']]
    assert (log.items[MBID]["artist_id"], log.items[MBID]["title"]) == ("Other", 'Mix 12"')


def test_30music_sessions_with_their_tracks(write):
    plays = [{"type": "track", "id": 7, "playstart": 58}, {"type": "track", "id": 0, "playstart": 0}]
    links = json.dumps({"subjects": [{"type": "user", "id": 4}], "objects": plays})
    sessions = write(f'event.session\t28\t{T}\t{{"numtracks":2}} {links}\n', "30/relations/sessions.idomaar")
    write(
        'track\t7\t-1\t{"name":"Sigur+R%C3%B3s/_/Hopp%C3%ADpolla"}\t{"artists":[{"type":"person","id":3}]}\n',
        "30/entities/tracks.idomaar",
    )
    write('user\t4\t1\t{"gender":"f"}\n', "30/entities/users.idomaar")
    for log in (Log(sessions), Log(sessions.parent.parent)):
        assert (log.train, log.times) == ({"28": ["0", "7"]}, [T, T + 58])
        assert list(log.items["7"].values())[1:4] == ["3", "Hoppípolla", "Sigur Rós"]


def test_nowplaying_rs_counts_a_play_once_whatever_its_hashtags(write):
    rows = [(1, "a", "goth", "2014-01-01 05:54:21"), (1, "a", "punk", "2014-01-01 05:54:21")]
    rows.append((1, "a", "goth", "2014-01-01 05:58:00"))
    log = Log(write(table(*rows, header="user_id,track_id,hashtag,created_at")))
    assert log.sessions == [["a", "a"]]
    assert log.drops == {"rows that repeat a play": (1, "plays.csv, line 3")}


@pytest.mark.parametrize(("users", "sessions"), [(["ann", "bob"], 2), ([None, None], 1)])
def test_listenbrainz_dumps_and_personal_exports(write, users, sessions):
    listens = [
        {"listened_at": T + n, "track_metadata": {"artist_name": "A", "track_name": f"t{n}"}}
        | ({"user_name": user} if user else {})
        for n, user in enumerate(users)
    ]
    log = Log(write("\n".join(map(json.dumps, listens)), "listens.jsonl"))
    assert (log.reading.layout, list(log.items), len(log.train)) == (
        "ListenBrainz",
        ["A - t0", "A - t1"],
        sessions,
    )


@pytest.mark.parametrize(
    "text",
    [
        "Pink Floyd,Session,Time,14 Nov 2023 22:14\nABBA,,Time,14 Nov 2023 22:13\n",
        "uts,utc_time,artist,artist_mbid,album,album_mbid,track,track_mbid\n"
        f'{T + 40},"14 Nov 2023, 22:14",Pink Floyd,,Session,,Time,{MBID}\n'
        f'{T - 20},"14 Nov 2023, 22:13",ABBA,,,,Time,\n',
    ],
)
def test_lastfm_exports(write, text):
    log = Log(write(text))
    assert (log.reading.layout, log.times) == ("Last.fm export", [T - 20, T + 40])
    assert log.sessions == [["ABBA - Time", "Pink Floyd - Time"]]


def test_spotify_history_in_several_files_among_others(write):
    for number in (0, 1):
        play = {
            "endTime": f"2023-11-14 22:1{number}",
            "artistName": "A",
            "trackName": f"t{number}",
            "msPlayed": 50_000,
        }
        write(json.dumps([play], indent=2), f"MyData/StreamingHistory{number}.json")
    write(json.dumps({"username": "ann"}, indent=2), "MyData/Userdata.json")
    log = Log(write(b"%PDF-1.4\n%\x81\x8d\x8f\n", "MyData/Read_Me_First.pdf").parent)
    assert log.sessions == [["A - t0", "A - t1"]]
    assert log.drops == {"files that are not part of the log": (2, "Read_Me_First.pdf")}


def test_spotify_extended_history_keeps_neither_podcasts_nor_addresses(write):
    private = {"ts": "2023-11-14T22:13:20Z", "username": "secret", "ip_addr": "203.0.113.9", "ms_played": 1e5}
    rows = [
        private | {"master_metadata_track_name": None, "episode_name": "secret"},
        private | {"master_metadata_track_name": "t", "master_metadata_album_artist_name": "A"},
    ]
    log = Log(write(json.dumps(rows), "Streaming_History_Audio_2023.json"))
    assert (log.sessions, log.drops["rows with no item"][0]) == ([["A - t"]], 1)
    kept = repr(log.everything) + log.reading.model_dump_json()
    assert "secret" not in kept
    assert "203.0" not in kept


def test_diginetica_is_ordered_by_timeframe_even_across_midnight(write):
    text = "session_id;user_id;item_id;timeframe;eventdate\n1;NA;c;9000;2016-05-09\n"
    log = Log(write(text + "1;7;b;500;2016-05-10\n1;NA;a;20;2016-05-09\n2;NA;d;0;2016-05-08\n"))
    assert (log.reading.layout, list(log.train.items())) == (
        "Diginetica",
        [("2", ["d"]), ("1", ["a", "b", "c"])],
    )


def test_yoochoose(write):
    text = "1,2014-04-07T10:51:09.277Z,214536502,0\n1,2014-04-07T10:51:09.276Z,214536500,S\n"
    log = Log(write(gzip.compress(text.encode()), "yoochoose-clicks.dat"))
    assert (log.reading.layout, log.train) == ("Yoochoose", {"1": ["214536500", "214536502"]})


def test_flags_name_or_number_the_columns(write):
    rows = [("x", "b", T + 1), ("x", "a", T)]
    named = write(table(*rows, header="Wer,Was,Wann"))
    assert Log(named, user_column="wer", item_column="Was", time_column="Wann").train == {"x#1": ["a", "b"]}
    bare = write(table(*rows, header=""), "bare.csv")
    assert Log(bare, session_column=1, item_column=2, time_column=3).train == {"x": ["a", "b"]}


def test_only_a_table_that_cannot_hold_a_user_is_taken_for_one_person(write):
    assert Log(write(table(("A", "t", "x", T), header="Artist,Track,Album,Played At"))).train == {
        "1": ["A - t"]
    }
    path = write(table(("A", "t", "KGB", T), header="artist,song,callsign,time"))
    assert "--user-column" in refusal(path)
    assert Log(path, user_column="callsign").train == {"KGB#1": ["A - t"]}
    assert Log(path, user_column="none").train == {"1": ["A - t"]}


def test_pairs_of_artist_and_title_never_merge(write):
    pairs = [
        ("A", "t"),
        ("B", "t"),
        ("A - B", "C"),
        ("A", "B - C"),
        ("A -", "B"),
        ("A", "- B"),
        ("A \\- B", "C"),
    ]
    assert len(Log(write(table(*((*pair, T) for pair in pairs), header="artist,title,time"))).items) == 7


def test_an_items_commonest_artist_wins_whatever_the_order(write):
    rows = [(1, "a", 1, "x"), (1, "a", 2, "y"), (1, "a", 3, "y"), *((1, "a", n, "") for n in (4, 5, 6))]
    for ordered in (rows, rows[::-1]):
        assert (
            Log(write(table(*ordered, header="session,item,time,artist_id"))).items["a"]["artist_id"] == "y"
        )


def test_an_item_table_describes_items_and_the_logs_other_columns_are_left_behind(write):
    path = write(table((1, "007", 1, "10.0.0.1"), (1, "7", 2, "10.0.0.1"), header="session,item,time,ip"))
    items = write("id;name;Band;genre\n007;=1+1;<b>;pop\n8;x;y;z\n", "items.csv")
    assert list(Log(path, items=items, artist_name_column="Band").items.values()) == [
        {
            "item_id": "007",
            "artist_id": "<b>",
            "title": "=1+1",
            "artist_name": "<b>",
            "attributes": [("genre", "pop")],
        },
        {"item_id": "7", "artist_id": None, "title": None, "artist_name": None, "attributes": []},
    ]
    assert "10.0" not in repr(Log(path).everything)
    assert "none of the log's items" in refusal(path, items=write("id,name\n9,x\n", "other.csv"))


def test_dataframes_of_any_types():
    frame = pd.DataFrame(
        {
            "Session": pd.Categorical([1, 1, 1, 1]),
            "item": [7.0, float("nan"), 12345678901234.0, 7.5],
            "artist": [10**20, "x", "007", None],
            "time": pd.to_datetime([T + 3, T, T + 1, T + 2], unit="s", utc=True).tz_convert("Asia/Tokyo"),
        }
    )
    for data in (frame, frame.set_index("time")):
        log = Log(data)
        assert (log.train, log.times) == ({"1": ["12345678901234", "7.5", "7"]}, [T + 1, T + 2, T + 3])
        assert [item["artist_id"] for item in log.items.values()] == ["007", "1" + "0" * 20, None]
        assert log.drops == {"rows with no item": (1, "DataFrame, row 2")}


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    plays = pd.DataFrame(
        {"Session": [1, 1], "Item": [7, "007"], "Time": pd.to_datetime([T + 1, T], unit="s")}
    )
    with pd.ExcelWriter(tmp_path / "plays.xlsx") as book:
        pd.DataFrame({"Notes": ["Exported in May"]}).to_excel(book, sheet_name="About")
        plays.to_excel(book, sheet_name="Plays", startrow=2, startcol=1, index=False)
        book.sheets["Plays"]["A1"] = "My plays"
    log = Log(tmp_path / "plays.xlsx")
    assert (log.train, log.times) == ({"1": ["007", "7"]}, [T, T + 1])
    assert log.drops["sheets that are not part of the log"] == (1, "plays.xlsx/About")


@pytest.mark.parametrize(
    ("layout", "content"),
    [
        (
            "table",
            bz2.compress(
                b"user_id\ttrack_id\ttimestamp\n7\t5\t2020-03-20 12:59:51\n7\t4\t2020-03-20 12:56:02\n"
            ),
        ),
        ("LFM-1b", f"7\t1\t2\t4\t{T}\n7\t1\t2\t5\t{T + 200}\n"),
        ("table", f"user_id\ttrack_id\talbum_id\ttimestamp\n7\t4\t2\t{T}\n7\t5\t2\t{T + 200}\n"),
        ("MovieLens", f"7::4::3.5::{T}\n7::5::1::{T + 200}\n"),
        ("MovieLens", f"7\t4\t3\t{T}\n7\t5\t1\t{T + 200}\n"),
    ],
    ids=["Music4All-Onion", "LFM-1b", "LFM-2b", "ratings.dat", "u.data"],
)
def test_research_logs_need_no_flags(write, layout, content):
    log = Log(write(content))
    assert (log.reading.layout, log.sessions) == (layout, [["4", "5"]])


def test_an_item_table_with_no_header_has_ids_and_titles(write):
    items = write("4|Dawn (1990)|01-Jan-1990||0\n5|Dusk (1991)|01-Jan-1991||1\n", "u.item")
    path = write(f"7\t4\t3\t{T}\n7\t5\t1\t{T + 200}\n", "u.data")
    for flags in ({}, {"user_column": "1", "item_column": "2", "time_column": "4"}):
        assert Log(path, items=items, **flags).items["5"]["title"] == "Dusk (1991)"


def test_purchases_in_a_folder_are_passed_over_and_its_test_file_is_held_out(write, tmp_path):
    def clicks(session):
        return "".join(f"{session},2014-04-0{session}T10:5{n}:09.277Z,{n},0\n" for n in (4, 5))

    write(clicks(1), "yoochoose/yoochoose-clicks.dat")
    write(clicks(2), "yoochoose/yoochoose-test.dat")
    write("1,2014-04-01T11:00:00.000Z,4,1200,1\n", "yoochoose/yoochoose-buys.dat")
    log = Log(tmp_path / "yoochoose")
    assert (log.train, log.test) == ({"1": ["4", "5"]}, {"2": ["4", "5"]})
    assert "leave out --test-share" in refusal(tmp_path / "yoochoose", test_share=0.1)
    write("sessionId;userId;itemId;timeframe;eventdate\n1;NA;4;9;2016-05-09\n", "shop/train-item-views.csv")
    write(
        "sessionId;timeframe;eventdate;ordernumber;itemId\n1;99;2016-05-09;3;4\n", "shop/train-purchases.csv"
    )
    log = Log(tmp_path / "shop")
    assert (log.sessions, log.drops) == (
        [["4"]],
        {"files that are not part of the log": (1, "train-purchases.csv")},
    )


def test_columns_of_the_log_become_attributes_only_when_named(tmp_path):
    log = pd.DataFrame(
        {
            "SessionId": 1,
            "ItemId": list("aaabc"),
            "Time": range(5),
            "Genre": ["pop", "rock", "rock", "", "jazz"],
            "Mail": "x",
        }
    )

    def attributes(**arguments):
        catalogue = load(log, settings=DataSettings(attributes="genre", test_share=0), **arguments)[
            0
        ].catalogue
        return catalogue.table["attributes"].to_pylist(maps_as_pydicts="strict")

    assert attributes() == [{"genre": "rock"}, {}, {"genre": "jazz"}]
    table = pd.DataFrame({"ItemId": ["b", "c"], "genre": ["folk", "soul"], "year": [1, None]})
    assert attributes(items=table) == [{"genre": "rock"}, {"genre": "folk", "year": "1"}, {"genre": "soul"}]
