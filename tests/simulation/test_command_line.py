import json
import subprocess
import sys

import pytest

from recloop.cli import main
from tests import support


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Calls the command line in this process, in a folder that holds plays.tsv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    support.TRAIN.to_csv("plays.tsv", sep="\t", index=False)

    def call(line):
        monkeypatch.setattr(sys, "argv", ["recloop", *line.split()])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    return call


def test_a_run_from_start_to_status(cli):
    assert cli("run plays.tsv --out run --rounds 3 --algorithm cagh --set algorithm.own_artist=false")[
        :2
    ] == (0, "")
    assert cli("resume run --rounds 4")[0] == 0
    status = json.loads(cli("status run --json")[1])
    assert status.items() >= {"state": "finished", "rounds_done": 4, "algorithm": "cagh"}.items()
    assert json.loads(cli("replay run --json")[1])["digest"] == status["digest"]


def test_evaluate(cli):
    sknn, random = (
        json.loads(cli(f"evaluate plays.tsv --test-share 0.3 --algorithm {a} --json")[1])
        for a in ("sknn", "random")
    )
    assert sknn["hr@20"] > 1.5 * random["hr@20"] > random["mrr@20"] > 0
    assert sknn["fit_seconds"] >= 0


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (None, "", "bad.tsv"),
        ("", "", "empty"),
        ("SessionId\tTime\n1\t5\n", "", "item"),
        ("SessionId\tItemId\tTime\n1\t1\t5\n1\t2\tsoon\n", "", "line 3"),
        ("SessionId\tItemId\tTime\n1\t1\t5\n1\t2\t6\n", "--algorithm cagh", "cagh needs artists"),
        (
            "SessionId\tItemId\tTime\n1\t1\t5\n",
            "--rerank group --set rerank.attribute=genre --set rerank.values=x",
            "genre",
        ),
        ("", "--set algorithm.kk=1", "algorithm.k'"),
        ("", "--config nowhere.toml", "nowhere.toml"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(cli, tmp_path, content, flags, message):
    if content is not None:
        (tmp_path / "bad.tsv").write_text(content)
    code, out, error = cli(f"run bad.tsv --out runs/bad {flags}")
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert message in error
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run plays.tsv --out .", "holds other files, such as plays.tsv"),
        ("run plays.tsv --out plays.tsv", "as a folder"),
        ("status .", "not a run folder"),
        ("resume nowhere", "no such folder"),
        ("demo --out .", "holds other files"),
    ],
)
def test_a_wrong_folder_is_refused_and_left_alone(cli, tmp_path, line, message):
    code, _, error = cli(line)
    assert (code, message in error) == (2, True)
    assert [file.name for file in tmp_path.iterdir()] == ["plays.tsv"]


def test_help_imports_nothing_heavy():
    probe = "import sys, recloop.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", probe], text=True).split())
    assert not loaded & {"duckdb", "faust", "matplotlib", "numba", "numpy", "pandas", "pyarrow", "torch"}
