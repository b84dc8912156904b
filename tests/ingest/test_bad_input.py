import gzip
import io
import zipfile

import pandas as pd
import pytest

from recloop_ingest import limits
from recloop_ingest.layouts import plays
from recloop_ingest.sessions import cutting
from tests.ingest.reading import Log, T, refusal, table

GOOD = table((1, "a", T), (1, "b", T + 1))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "plays.csv is empty"),
        (" \n\n", "plays.csv is empty"),
        ("[]", "plays.csv is empty"),
        (gzip.compress(b"", mtime=0), "plays.csv is empty"),
        (",,,\n", "no item column"),
        (table(), "plays.csv has no plays"),
        (table((1, "", T)), "rows with no item: 1 (first: plays.csv, line 2)"),
        ("SessionId\tTime\n1\t1\n", "no item column (such as ItemId or title) among 'SessionId', 'Time'"),
        ("SessionId\tItemId\n1\t1\n", "no time column"),
        ("ItemId\tTime\tArtistId\n1\t1\t1\n", "no session or user column"),
        ("session,item,Item,time\n1,a,b,1\n", "columns 2 and 3 are both called 'item'"),
        (GOOD + "1,a\n", "line 4: it has 2 cells where the table has 3"),
        (GOOD + f"1,a,b,{T}\n", "line 4: it has 4 cells"),
        (GOOD + "session,item,time\n", "line 4: 'time' in time is not a time"),
        (GOOD + "\n\n1,a,x\n", "line 6: 'x'"),
        (f"session_id;item_id;timeframe;eventdate\n1;a;{'9' * 25};2016-05-09", "in timeframe is not a time"),
        (GOOD + "1,a,x\n1,a\n", "line 4: 'x'"),
        ('{"session": 1, "item": "a", "time": 1}\n{"session": 1, "it', "line 2: it is not a JSON object"),
        ('[\n{"session": 1, "item": "a", "time": 1}\n', "plays.csv: the JSON is damaged, cut short"),
        ('{"session": 1, "item": [1, 2], "time": 1}', "one row for each play"),
        (gzip.compress(GOOD.encode())[:-9], "damaged, cut short"),
        (b"\x89\x01\x02 a picture", "is not CSV, TSV, JSON, Parquet or a workbook"),
        (GOOD + 'a","b\n' * 20_000, "line 4: it has 20,001 cells"),
        (b"PAR1\0\0\0", "Parquet file is damaged"),
        (b"PK\x03\x04\0\0", "damaged, cut short"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_one_message_names_the_cause(write, content, message):
    refused = refusal(write(content))
    assert message in refused
    assert "\n" not in refused


def test_missing_things_are_named(write, tmp_path):
    assert "nothing.tsv: no such file" in refusal(tmp_path / "nothing.tsv")
    assert "holds no files" in refusal(tmp_path)
    assert "DataFrame has no plays" in refusal(pd.DataFrame(columns=["session", "item", "time"]))
    assert "a path" in refusal(7)
    path = write(GOOD)
    assert "no column 'who'" in refusal(path, user_column="who")
    assert "no column 'band'" in refusal(path, artist_column="band")
    assert "test.csv has no plays" in refusal(path, write(table(), "test.csv"))


def test_skipped_rows_and_empty_cells_are_counted_without_the_unused_cells(write):
    rows = [
        (1, "a", T, ""),
        (1, "a", "soon", "secret"),
        ("secret",),
        ("", "a", T, "secret"),
        (1, "a", "", "secret"),
    ]
    log = Log(write(table(*rows, header="session,item,time,ip")), skip_bad_rows=True)
    assert log.drops == {
        "rows that cannot be read": (2, "plays.csv, line 3: 'soon' in time is not a time"),
        "rows with no session": (1, "plays.csv, line 5"),
        "rows with no time": (1, "plays.csv, line 6"),
    }
    assert log.reading.events == 1


def test_a_part_unlike_the_others_is_not_passed_over(write):
    write(GOOD, "log/part-1.csv")
    assert "part-2.csv has no item column" in refusal(write("2,c,1\n", "log/part-2.csv").parent)
    by_user = write(table((1, "a", T), header="user,item,time"))
    assert "not laid out like" in refusal([write(GOOD, "good.csv"), by_user])


def test_a_line_past_the_limit(write):
    assert "longer than the limit of 16 MiB" in refusal(write(GOOD + "x" * (limits.MAX_LINE_BYTES + 1)))


def test_archives_that_unpack_to_far_more_than_a_log_would(write):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("plays.csv", b"\n" * 2**25 + b"\n")
    rows = gzip.compress(f"1,{'a' * 1000},{T}\n".encode() * 2**10)
    for bomb in (packed.getvalue(), gzip.compress(GOOD.encode()) + rows * 1000):
        assert "200 times its size" in refusal(write(bomb))


@pytest.mark.parametrize(
    ("module", "limit", "things"),
    [(plays, "MAX_ITEMS", "items"), (plays, "MAX_PLAYS", "rows"), (cutting, "MAX_SESSIONS", "sessions")],
)
def test_counts_past_their_limits(write, monkeypatch, module, limit, things):
    monkeypatch.setattr(module, limit, 2)
    assert f"limit of 2 {things}" in refusal(write(table(*((n, n, n) for n in range(3)))))
