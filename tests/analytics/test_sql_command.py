"""What `recloop sql` prints."""

import csv
import io
import json
import os
import pty
import subprocess

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import recloop
from recloop.cli import app
from recloop_analytics.formats import TABLE_ROWS, WRITERS
from tests.analytics.handmade import HOSTILE
from tests.support import COMMAND, command

NAMES = "select artist_name from items"


def printed(*arguments, script=None):
    return CliRunner().invoke(app, ["sql", *map(str, arguments)], script, catch_exceptions=False).stdout


def written(text_format, columns):
    out = io.StringIO(newline="")
    WRITERS[text_format](pa.table(columns).to_reader(), out)
    return out.getvalue()


def test_json_gives_names_exactly(hostile):
    assert [row["artist_name"] for row in json.loads(printed(hostile, NAMES, "--format", "json"))] == HOSTILE


def test_json_holds_only_what_json_allows(story):
    query = "select sum(plays) as n, 'nan'::double as n, [1.5] as list, map {'k': 1} as map from items"
    assert json.loads(printed(story, query, "--format", "json")) == [
        {"n": 5, "n_1": None, "list": [1.5], "map": {"k": 1}}
    ]
    assert json.loads(printed(story, "from items limit 0", "--format", "json")) == []


def test_a_table_cannot_steer_the_terminal(hostile):
    lines = printed(hostile, NAMES).splitlines()
    assert lines[2:] == [*HOSTILE[:-1], r"\x1b[2Jbell\x07\u202e\rnext"]


def test_a_long_table_says_that_it_is_cut(story):
    lines = printed(story, "from range(1000000000)").splitlines()
    assert len(lines) == TABLE_ROWS + 3
    assert "--format csv" in lines[-1]


def test_csv_holds_no_formula():
    cells = ["=1+1", "+x", "-x", "@x", " =x", "\tx", "-1.5", "a=b"]
    assert written("csv", {"=x": cells}).splitlines() == [
        "'=x",
        *(f"'{cell}" for cell in cells[:-2]),
        *cells[-2:],
    ]


@given(st.lists(st.tuples(st.text(), st.floats(allow_nan=False)), min_size=1))
def test_csv_reads_back(rows):
    text = written("csv", {"text": [row[0] for row in rows], "number": [row[1] for row in rows]})
    for (text_cell, number), row in zip(
        list(csv.reader(io.StringIO(text, newline="")))[1:], rows, strict=True
    ):
        assert text_cell in (row[0], "'" + row[0])
        assert not text_cell.startswith(("=", "+", "@"))
        assert float(number) == row[1]


def test_latex_escapes_its_signs():
    lines = written("latex", {"a_b": [r"[\input{x} 5% & $"], "n": [0.5]}).splitlines()
    assert lines[:3] == [r"\begin{tabular}{lr}", r"\toprule", r"a\_b & n \\"]
    assert lines[4] == r"{[}\textbackslash{}input\{x\} 5\% \& \$ & 0.5000 \\"


def test_a_script_on_stdin(story):
    script = "create view t as\nfrom items;\n\nselect count(*) as n from t;\nselect 2 as last"
    assert printed(story, "--format", "csv", script=script) == "n\n4\nlast\n2\n"


@pytest.mark.slow
def test_the_prompt_survives_a_mistake(story):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"from nowhere;\nselect 6 *\n7 as answer;\nquit\n")
    done = subprocess.run(
        [*COMMAND, "sql", story], stdin=terminal, capture_output=True, text=True, timeout=60
    )
    os.close(keyboard), os.close(terminal)
    assert (done.returncode, "no view nowhere" in done.stderr, "42" in done.stdout) == (0, True, True)


@pytest.mark.parametrize(
    "query", ["from nowhere", "select (if(range = 300000, 'x', '1'))::int from range(400000)"]
)
@pytest.mark.slow
def test_a_failed_query_exits_with_2(story, query):
    done = command("sql", story, query, "--format", "csv")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


def test_every_type_of_duckdb_comes_back(story):
    assert recloop.sql(story, "from test_all_types()").shape[0] == 3
    assert all(printed(story, "from test_all_types()", "--format", each) for each in WRITERS)
    hashes = recloop.sql(story, "select hash(item_id) as each, sum(each) over () as total from items")
    assert hashes.total[0] == sum(hashes.each.tolist()) > 2**63
    assert recloop.sql(story, "select sum(plays), 1.5 from items").dtypes.tolist() == ["int64", "float64"]


def test_several_runs(story, hostile):
    query = "select run, count(*) as n from items group by run order by n"
    assert recloop.sql([story, hostile], query).to_numpy().tolist() == [["story", 4], ["hostile", 6]]
    assert printed(story, hostile, query, "--format", "csv") == "run,n\nstory,4\nhostile,6\n"
