import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from recloop.api.inspect import inspect
from tests.ingest.reading import T, spotify, table


def recloop(*arguments, **options):
    command = [sys.executable, "-c", "from recloop.cli import main; main()", *map(str, arguments)]
    return subprocess.run(
        command, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    )


@pytest.mark.slow
def test_generate_then_inspect(tmp_path):
    made = recloop("generate", tmp_path / "plays.tsv", "--sessions", 40, "--items", 12, "--artists", 3)
    assert "synthetic" in made.stderr
    reading = json.loads(recloop("inspect", tmp_path / "plays.tsv", "--json", "--test-share", 0).stdout)
    assert [reading[name] for name in ("sessions", "items", "artists", "synthetic")] == [40, 12, 3, True]
    assert reading["test"]["sessions"] == 0
    assert inspect(tmp_path / "plays.tsv").loc[0, "events"] == reading["events"]


def test_inspect_shows_drops_and_keeps_control_characters_off_the_terminal(write):
    path = write(table(("u", "a", T), ("u", "a", T), ("u", "\x1b[2J[red]", T), header="who,item,time"))
    shown = recloop("inspect", path, "--user-column", "who", "--set", "data.min_item_plays=2").stdout
    assert "user: who" in shown
    assert "fewer than 2 times: 1 (first: item \\x1b[2J[red])" in shown


def test_bad_input_exits_2_with_one_line(write):
    done = recloop("inspect", write(table((1, "a", "soon"))))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "line 2" in done.stderr


def test_inspect_shows_the_first_rows_as_read_even_where_stdout_is_ascii(write):
    path = write(spotify((1, "skipped", 200), (2, "Noël", 20), (3, "short", 5)), "history.json")
    flags = ["--where", "trackName <> 'skipped'", "--min-play-seconds", 10]
    shown = recloop("inspect", path, *flags, env=os.environ | {"PYTHONIOENCODING": "ascii"}).stdout
    assert "First rows     history.json, record 2: 2024-05-02 09:02:00, Ada - No\\xebl\nSize" in shown


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_stdout_on_a_full_disk_gives_one_message(write):
    with Path("/dev/full").open("w") as full:
        done = recloop("inspect", write(table((1, "a", T))), stdout=full)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "No space left" in done.stderr
