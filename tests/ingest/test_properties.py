"""A random log, saved in a random way, against the sessions that plain Python makes of it."""

import csv
import gzip
import io
import json
import zipfile
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from operator import itemgetter
from unittest.mock import patch

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from recloop_ingest.layouts import labels
from recloop_ingest.readers import delimited, text
from recloop_schemas.errors import InputError
from tests.ingest.reading import Log, T

AWKWARD = [
    "007",
    "7",
    "1e5",
    "NA NA",  # A bare NA among numbers is no id, which test_ids.py checks.
    "=1+1",
    "a,b",
    "a;b",
    "a|b",
    "a\tb",
    "a\nb",
    'say "hi"',
    '"x',
    "Björk",
    "#1",
]
NAMES = st.sampled_from([*AWKWARD, "<script>alert(1)</script>", "'); drop table items; --"])
ROWS = st.lists(
    st.tuples(NAMES, NAMES, NAMES, st.integers(0, 200).map(lambda minutes: T + 60 * minutes)),
    min_size=1,
    max_size=60,
)  # owner, artist, item or title, time
CLOCKS = [
    lambda time: time,
    lambda time: time * 1000,
    lambda time: datetime.fromtimestamp(time, UTC).isoformat(),
    *(
        lambda time, form=form: format(datetime.fromtimestamp(time, UTC), form)
        for form in ("%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d %b %Y, %H:%M:%S")
    ),
]
LAYOUTS = [  # the columns' names, whether the owner is a session, and whether items have ids
    (["SessionId", "ArtistId", "ItemId", "Time"], True, True),
    (["user_id:token", "artist_id:token", "item_id:token", "timestamp:float"], False, True),
    (["User", "Artist Name", "Track Name", "Played At"], False, False),
    (["SESSION", "ARTIST", "SONG", "DATE_TIME"], True, False),
    (["user_name", "track_metadata.artist_name", "track_metadata.track_name", "listened_at"], False, False),
]


@st.composite
def text_file(draw, frame):
    out = io.StringIO()
    writer = csv.writer(
        out,
        delimiter=draw(st.sampled_from("\t,;|")),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])),
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\n\n"])),
    )
    writer.writerows([["Plays"]] * draw(st.booleans()) + [list(frame), *frame.to_numpy().tolist()])
    return out.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))


@st.composite
def saved_logs(draw):
    rows, (header, by_session, has_ids) = draw(ROWS), draw(st.sampled_from(LAYOUTS))
    frame = pd.DataFrame(rows, columns=header).assign(remark=[row[2] for row in rows])
    frame[header[3]] = frame[header[3]].map(draw(st.sampled_from(CLOCKS)))
    frame = frame[draw(st.permutations(list(frame)))]
    out = io.BytesIO()
    match draw(st.sampled_from(["text"] * 5 + ["lines", "array", "parquet", "xlsx"])):
        case "text":
            out.write(draw(text_file(frame)))
        case "lines":
            frame.to_json(out, orient="records", lines=True)
        case "array":
            out.write(json.dumps(frame.to_dict("records"), indent=draw(st.sampled_from([None, 2]))).encode())
        case "parquet":
            frame.to_parquet(out)
        case "xlsx":
            with pd.ExcelWriter(out) as book:
                frame.to_excel(book, index=False)
                for cell in (cell for row in book.sheets["Sheet1"] for cell in row if cell.data_type == "f"):
                    cell.data_type = "s"
    content = packed(out.getvalue(), draw(st.sampled_from(["", "", "gzip", "zip"])))
    return content, expected(rows, by_session, has_ids, is_personal="listened_at" in header)


def packed(content, packer):
    if packer != "zip":
        return gzip.compress(content, mtime=0) if packer else content
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr(zipfile.ZipInfo("plays"), content, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def expected(rows, by_session, has_ids, is_personal):
    own = [(a, b) for a, b in pairwise(sorted(rows, key=itemgetter(0))) if a[0] == b[0] and a[3] != b[3]]
    steps = [b[3] - a[3] for a, b in own or pairwise(rows) if a[3] != b[3]]
    if sum(step < 0 for step in steps) > 0.9 * len(steps):
        rows = rows[::-1]
    owned = defaultdict(list)
    for owner, artist, item, time in sorted(dict.fromkeys(rows) if is_personal else rows, key=itemgetter(3)):
        sessions = owned[owner]
        if not sessions or (not by_session and time - sessions[-1][-1][0] >= 1800):
            sessions.append([])
        sessions[-1].append((time, item if has_ids else (artist, item)))
    return sorted(session for sessions in owned.values() for session in sessions)


def read_in_small_steps(path, **options):
    """So that the ends of blocks fall everywhere, within quoted cells too."""
    with (
        patch.multiple(text, CHUNK_BYTES=400),
        patch.object(delimited, "LONGEST_CELL", 200),
        patch.object(labels, "LEAST_ROWS", 3),
    ):
        return Log(path, test_share=0, **options)


@settings(max_examples=150)
@given(saved_logs(), st.booleans())
def test_a_log_reads_back_the_same(tmp_path, saved, small_steps):
    content, sessions = saved
    (tmp_path / "log").write_bytes(content)
    log = read_in_small_steps(tmp_path / "log") if small_steps else Log(tmp_path / "log", test_share=0)
    times = iter(log.times)
    names = {
        own: (item["artist_name"], item["title"]) if item["title"] else own for own, item in log.items.items()
    }
    assert sorted([(next(times), names[item]) for item in session] for session in log.sessions) == sessions


JUNK = st.one_of(
    st.binary(max_size=4), st.sampled_from([b'"', b"\n", b"\t", b",", b"{", b"[", b"\\ud800", b"9" * 30])
)


@settings(max_examples=200)
@given(saved_logs(), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), JUNK), max_size=3), st.data())
def test_a_damaged_log_is_read_or_refused(tmp_path, saved, wounds, data):
    content = saved[0]
    for place, cut, junk in wounds:
        at = int(place * len(content))
        content = content[:at] + junk + content[at + data.draw(st.sampled_from([cut, len(junk)])) :]
    (tmp_path / "log").write_bytes(content if wounds else content[: data.draw(st.integers(0, len(content)))])
    with suppress(InputError):
        log = read_in_small_steps(tmp_path / "log", skip_bad_rows=data.draw(st.booleans()))
        assert log.reading.events == sum(map(len, log.sessions))
        assert json.loads(log.reading.model_dump_json())["events"] > 0
