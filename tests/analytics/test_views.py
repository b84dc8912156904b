"""The views give the log back in the user's ids, wherever the folder is and however far the run has come."""

import os
import shutil
import subprocess
import sys

import duckdb
import pytest

import recloop
from recloop_analytics.collection import Collection
from recloop_analytics.database import VIEWS
from recloop_analytics.export import export
from recloop_analytics.metrics import read_metrics
from recloop_streams.folder import RunFolder
from tests import support
from tests.analytics.handmade import write_run

EXPECTED = {
    "select item_id, artist_id, plays, title from items": [
        *[("a", "x", 2, "A"), ("b", "x", 1, "B"), ("c", "y", 1, "C"), ("d", None, 1, None)]
    ],
    "from history where session_id != 's0'": [
        *[("s1", 1, "c", 3, "train", None), ("s1", 2, "d", 4, "train", None)],
        *[("t0", 1, "a", 0, "test", None), ("t0", 2, "b", 1, "test", None), ("t0", 3, "c", 2, "test", None)],
    ],
    "from seeds": [
        (1, "s0", "a", 2, False),
        (1, "s0", "b", 1, False),
        (1, "s1", "c", 1, False),
        (2, "s1", "c", 1, True),
    ],
    "from recommendations": [(1, "s0", 1, "d"), (1, "s0", 2, "c"), (2, "s1", 1, "a")],
    "from listens": [
        (1, "s0", 1, "d", "recommended"),
        (1, "s0", 2, "c", "organic"),
        (2, "s1", 1, "a", "recommended"),
    ],
    "from probes where iteration > 0": [
        *[(1, "s0", "a", 1, "a"), (1, "s0", "a", 2, "b"), (1, "s1", "c", 1, "a"), (2, "s0", "a", 1, "a")]
    ],
    "from answers where iteration > 0": [(1, "t0", 1, 1, "d"), (1, "t0", 1, 2, "b")],
    "select item_id, playlists from exposure where iteration = 1": [("a", 2), ("b", 1), ("c", 0), ("d", 0)],
}


def tuples(database, query):
    return sorted(tuple(row.values()) for row in database.table(query).to_pylist())


def test_views(story):
    with Collection.open(story).database() as database:
        assert {query: tuples(database, query) for query in EXPECTED} == EXPECTED
        assert tuples(database, "show tables") == sorted((view,) for view in VIEWS)


def test_sums_reach_pandas_as_numbers(story):
    frame = recloop.sql(story, "select sum(plays) as plays, 1.5 as share from items")
    assert frame.dtypes.tolist() == ["int64", "float64"]
    assert frame.plays[0] == 5


@pytest.mark.parametrize("name", ["r[1] 'a' \"b\" *?", "item=9", "back\\slash $x", os.fsdecode(b"caf\xe9")])
def test_a_moved_folder_with_an_odd_name(story, tmp_path, name):
    moved = shutil.copytree(story, tmp_path / name)
    before = sorted(moved.rglob("*"))
    assert sorted(recloop.sql(moved, "from listens").item_id) == ["a", "c", "d"]
    assert sorted(moved.rglob("*")) == before


@pytest.mark.parametrize(
    ("steps", "iterations", "rounds"), [(0, 0, 0), (1, 0, 0), (3, 1, 1), (4, 1, 1), (5, 2, 1)]
)
def test_only_closed_steps_count(tmp_path, steps, iterations, rounds):
    log = {"train": [[0, 1]], "probes": [[[0]], [[1]]], "test": [[0, 1]], "answers": [[[1]], [[0]]]}
    whole, run = write_run(tmp_path / "whole", **log), write_run(tmp_path / "run", **log, steps=steps)
    for topic in ("seeds", "recommendations", "listens"):
        shutil.copytree(whole / topic, run / topic, dirs_exist_ok=True)
    with Collection.open(run).database() as database:
        shutil.copytree(whole / "control", run / "control", dirs_exist_ok=True)
        counts = {view: len(database.table(f"from {view}")) for view in VIEWS}
    assert (counts["metrics"], counts["exposure"], counts["seeds"]) == (iterations, 2 * iterations, rounds)
    assert counts["listen_metrics"] == max(0, iterations - 1)


def test_a_changed_file_is_named_and_never_read(story, tmp_path):
    run = shutil.copytree(story, tmp_path / "run")
    shutil.copy(run / "listens/listens-round-0001.parquet", run / "listens/listens-round-0002.parquet")
    with pytest.raises(recloop.DamagedLogError, match="listens-round-0002"):
        recloop.sql(run, "from listens")
    assert len(recloop.sql(run, "from probes")) == 8


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("from metric", "no view metric; the views are items, "),
        ("select gnii from metrics", "gnii"),
        ("selec", "syntax"),
    ],
)
def test_a_mistake_gets_one_line(story, query, message):
    with pytest.raises(recloop.InputError, match=message) as error:
        recloop.sql(story, query)
    assert "\n" not in str(error.value)


@pytest.mark.slow
def test_opening_imports_no_model_and_no_code_that_the_folder_names(tmp_path):
    (tmp_path / "trap.py").write_text("raise SystemExit('imported')")
    write_run(tmp_path / "run", [[0, 1]], [[[0]]], settings={"algorithm": "trap:Model"})
    code = (
        "import recloop, sys; recloop.sql('run', 'from metrics'); recloop.report('run');"
        "assert not {'trap', 'numba', 'torch', 'faust'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_an_export_stands_alone_and_overwrites_nothing(story, tmp_path):
    run, file = shutil.copytree(story, tmp_path / "run"), tmp_path / "it's [a].duckdb"
    export(Collection.open(run), file)
    with pytest.raises(recloop.InputError, match="exists already"):
        export(Collection.open(run), file)
    shutil.rmtree(run)
    assert list(tmp_path.iterdir()) == [file]
    with duckdb.connect(file, read_only=True) as other:
        assert {query: sorted(other.sql(query).fetchall()) for query in EXPECTED} == EXPECTED
        assert other.sql("from metrics").to_arrow_table() == read_metrics(RunFolder(story))
        assert other.sql("select coverage from probe_metrics(1)").fetchall() == [(2,), (1,), (1,)]


def test_metrics_do_not_depend_on_the_threads(tmp_path):
    support.run(tmp_path, {"listening.adoption": 0.5})
    shutil.rmtree(tmp_path / "cache")
    with Collection.open(tmp_path).database() as database:
        query = "set threads = {}; from metrics left join listen_metrics using (iteration) order by iteration"
        assert database.table(query.format(1)) == database.table(query.format(7))


@pytest.mark.parametrize(
    "query",
    [
        "select 'show listens' as pragma_text, count(*) from probes",
        "select 1 as listens, count(*) from probes -- from listens",
        "with listens as (from probes) select 1, count(*) from listens",
        "begin; select 1, count(*) from query_table('Probes')",
    ],
)
def test_only_the_views_that_a_query_reads_are_built(story, tmp_path, query):
    run = shutil.copytree(story, tmp_path / "run")
    (run / "listens/listens-round-0001.parquet").unlink()
    assert recloop.sql(run, query).iloc[0, 1] == 8


@pytest.mark.parametrize(
    "query",
    [
        "SHOW TABLES",
        "/* é */ show/**/tables",
        "select table_name as name from information_schema.tables",
        "select view_name as name from duckdb_views()",
        "pragma show_tables",
        "describe",
        "select viewname as name from pg_views",
    ],
)
def test_a_listing_has_every_view(story, query):
    assert set(recloop.sql(story, query)["name"]) >= set(VIEWS)
