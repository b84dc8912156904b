"""Which column is the id, which spellings are one id, and who the users are."""

import json

import pandas as pd
import pytest

from tests.ingest.reading import Log, T, advised, lines, refusal, table


def played(*items):
    return table(*((1, item, T + n) for n, item in enumerate(items)))


def test_whole_numbers_that_pandas_saved_as_floats_are_the_same_ids(write):
    whole = write(played(4, 5))
    floats = write(table((2, "4.0", T + 9), (2, "5.0", T + 10)), "floats.csv")
    assert Log([whole, floats]).sessions == [["4", "5"], ["4", "5"]]
    assert Log(whole, floats).test == {"2": ["4", "5"]}
    assert Log(whole, items=write("item_id,artist\n4.0,Ada\n5.0,Bo\n", "items.csv")).reading.artists == 2
    assert Log(write(played("4", "4.0", "4.1"))).reading.items == 3


def test_a_test_file_or_item_table_that_barely_matches(write):
    path = write(played("a", "b", "c"))
    assert "it has 'A', and the log 'a'" in refusal(path, write(table((2, "A", T), (2, "B", T)), "test.csv"))
    test = write(table(*((2, item, T + 9) for item in "abvwxyz")), "test.csv")
    assert Log(path, test).reading.warnings[0].startswith("only 29% of the plays of test.csv")
    items = write("item_id,artist\na,Ada\n", "items.csv")
    assert Log(path, items=items).reading.warnings == ["items.csv lacks 2 of the 3 items, such as 'b'"]


def test_an_id_that_only_some_rows_have_is_that_of_all_rows_of_its_name(write):
    rows = [(T, "Ada", "m1", "a", "t1"), (T + 99, "Ada", "", "a", ""), (T + 199, "Ada", "", "b", "")]
    log = Log(write(table(*rows, header="timestamp,artist,artist_mbid,track,track_mbid")))
    assert (log.sessions, log.reading.artists) == ([["t1", "t1", "Ada - b"]], 1)


@pytest.mark.parametrize("marker", ["NA", "NULL", "\\N", "nan"])
def test_markers_mean_missing_among_numbers_and_stay_text_among_names(write, marker):
    log = Log(write(played(1, marker, 2)))
    assert (log.sessions, log.drops["rows with no item"][0]) == ([["1", "2"]], 1)
    assert Log(write(played("Hello", marker))).sessions == [["Hello", marker]]


@pytest.mark.parametrize("rounded", ["4.00638E+12", '"4,00638E+12"'])
def test_ids_that_a_spreadsheet_has_rounded(write, rounded):
    assert "line 3: a spreadsheet has rounded the id 4" in refusal(write(played(12, rounded, rounded)))


def test_a_reviews_headline_is_no_item(write):
    review = {"title": "Great", "text": "Fine.", "user_id": "u", "timestamp": T * 1000}
    rows = [review | {"asin": f"v{n}", "parent_asin": f"p{n // 2}"} for n in range(3)]
    log = Log(write(lines(*rows)))
    assert (log.sessions, log.items["p0"]["title"]) == ([["p0", "p0", "p1"]], None)
    assert "no item column" in refusal(write(lines(review)))
    older = Log(write(lines({"reviewerID": "u", "asin": "p", "summary": "Great", "unixReviewTime": T})))
    assert (older.reading.layout, older.sessions) == ("Amazon reviews", [["p"]])


def test_visitors_who_are_signed_out(write):
    rows = [("u", "v1", "a", T), ("", "v2", "b", T + 1)]
    assert (
        Log(write(table(*rows, header="user_id,user_pseudo_id,item_id,event_timestamp"))).reading.events == 2
    )
    path = write(table(*rows, header="user_id,anonymous_id,item_id,time"))
    assert Log(path, user_column=advised(refusal(path), "--user-column")).reading.events == 2
    assert Log(path, user_column="user_id").reading.events == 1


@pytest.mark.parametrize(
    "text",
    [
        "user_id:token\titem_id_list:token_seq\titem_id:token\ttimestamp:float\n1\t4 5\t6\t1\n",
        "7,4:5\n8,4:5:6\n",
        f"session,item,time\n1,4 5 6,{T}\n2,4 5,{T}\n",
        f'session,item,time\n1,"[4, 5]",{T}\n',
    ],
)
def test_a_list_in_a_cell_is_refused(write, text):
    assert "holds a list in a cell" in refusal(write(text))


def test_a_list_in_a_parquet_cell_is_refused(tmp_path):
    pd.DataFrame({"uid": [1], "item_id": [[4, 5]], "timestamp": [[T, T]]}).to_parquet(tmp_path / "log")
    assert "a list" in refusal(tmp_path / "log")


def test_pages_of_last_fm_are_lists_of_plays(write):
    def page(*numbers):
        plays = [{"artist": {"#text": "Ada"}, "name": f"t{n}", "date": {"uts": str(T + n)}} for n in numbers]
        return {"track": plays, "@attr": {"page": "1"}}

    assert Log(write(json.dumps([page(3, 2), page(1)]))).sessions == [["Ada - t1", "Ada - t2", "Ada - t3"]]


def test_users_are_numbers_that_tell_whose_sessions_are_whose(write):
    rows = [
        ("s1", "zoe", "a", T),
        ("s2", "al", "a", T + 1),
        ("s3", "zoe", "a", T + 2),
        ("s4", "NA", "a", T + 3),
    ]
    log = Log(write(table(*rows, header="session,user,item,time")))
    assert (log.dataset.train.users.tolist(), log.reading.users) == ([2, 1, 2, 0], 2)
    assert "zoe" not in repr(log.everything) + log.reading.model_dump_json()
    by_user = Log(
        write(table(("zoe", "a", T), ("al", "a", T + 1), ("zoe", "a", T + 9999), header="user,item,time"))
    )
    assert by_user.dataset.train.users.tolist() == [2, 1, 2]


def test_spotifys_files_with_and_without_a_user_name_are_one_person(write):
    play = {
        "ms_played": 99_000,
        "master_metadata_track_name": "a",
        "master_metadata_album_artist_name": "Ada",
    }
    write(json.dumps([play | {"ts": "2024-05-02T09:00:00Z", "username": "x"}]), "data/endsong_0.json")
    log = Log(write(json.dumps([play | {"ts": "2024-05-02T09:02:00Z"}]), "data/Audio_2024.json").parent)
    assert (log.sessions, log.reading.users) == ([["Ada - a"] * 2], 1)


def test_folders_named_after_a_column(tmp_path):
    frame = pd.DataFrame(
        {"user_id": ["a b", "a b", "c"], "item_id": [1, 2, 1], "timestamp": [T, T + 1, T + 2]}
    )
    frame.to_parquet(tmp_path / "log", partition_cols=["user_id"])
    assert Log(tmp_path / "log").everything == Log(frame).everything
