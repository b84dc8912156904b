"""The queries in docs/sql.md, on a log whose answers are known."""

import re
from pathlib import Path

from recloop_analytics.collection import Collection
from recloop_analytics.measures import MEASURES

PAGE = (Path(__file__).parents[2] / "docs" / "sql.md").read_text("utf-8")


def test_each_ready_query_gives_what_it_says(story):
    with Collection.open(story).database() as database:
        gained, vanished, told, top, artists, ginis = (
            database.table(query).to_pydict() for query in re.findall("```sql\n(.*?)```", PAGE, re.DOTALL)
        )
    assert (gained["title"][0], gained["first"][0], gained["last"][0]) == ("A", 1, 1)
    assert vanished["item_id"] == ["b", "c", "d"]
    assert told == {"round": [1], "seed": ["A, B"], "listens": ["d, C"]}
    assert top["coverage"] == [4, 2, 1]
    assert (artists["artist_id"][0], artists["play_share"][0], artists["exposure_share"][0]) == ("x", 0.6, 1)
    assert ginis["gini"] == [0.5, 0.75]


def test_every_metric_is_documented():
    assert [name for name in MEASURES if f"`{name}`" not in PAGE] == []
