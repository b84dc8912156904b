"""What a run keeps of how its log was read."""

import pandas as pd
import pytest

import recloop
from tests.ingest.reading import T


@pytest.mark.slow
def test_a_run_knows_users_by_number_and_its_report_shows_the_reading(tmp_path):
    people = [
        (f"s{n}", f"secret{n % 4}", item, T + n, "view") for n in range(12) for item in ("<a>", "b", "c")
    ]
    others = [("crawler", "", n, T + n, "view") for n in range(30)] + [("s0", "secret0", "z", T, "cart")]
    plays = pd.DataFrame(people + others, columns=["session", "user", "item", "time", "event"])
    recloop.run(plays, out=tmp_path / "run", rounds=3, settings={"data.where": "event = 'view'"}, quiet=True)
    query = "select user_id, count(distinct session_id) as sessions from history group by all order by all"
    assert recloop.sql(tmp_path / "run", query).fillna(0).to_numpy().tolist() == [
        *([user, 3] for user in (1, 2, 3, 4)),
        [0, 1],
    ]
    recloop.report(tmp_path / "run")
    page = (tmp_path / "run/report/report.html").read_text()
    for shown in ("session crawler holds 45%", "--max-session-length 3", "DataFrame, row 1", "&lt;a&gt;"):
        assert shown in page
    assert not any(b"secret" in file.read_bytes() for file in (tmp_path / "run").rglob("*.*"))
