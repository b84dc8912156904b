import json
import subprocess
import sys

import pytest

import recloop
from recloop.cli import main
from recloop_streams.folder import RunFolder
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


@pytest.mark.parametrize(
    ("name", "flag", "setting"),
    [
        ("seed", 1, 2),
        ("rounds", 1, 2),
        ("algorithm", "sr", "popular"),
        ("rerank", "explore", "exposure"),
        ("protocol", "paper", "released"),
    ],
)
def test_a_setting_wins_over_its_flag_in_python_as_on_the_command_line(cli, tmp_path, name, flag, setting):
    (tmp_path / "short.toml").write_text("rounds = 0")
    assert cli(f"run plays.tsv --out cli --config short.toml --{name} {flag} --set {name}={setting}")[0] == 0
    recloop.run("plays.tsv", "python", config="short.toml", settings={name: setting}, **{name: flag})
    assert recloop.status("python")[name][0] == setting
    assert recloop.status("python").equals(recloop.status("cli"))


def test_the_twins_of_evaluate_and_tune_agree_too(cli):
    line, arguments = (
        "plays.tsv --algorithm sr --set algorithm=cagh --json",
        {"algorithm": "sr", "settings": {"algorithm": "cagh"}},
    )
    assert (
        json.loads(cli(f"evaluate {line}")[1])["algorithm"]
        == recloop.evaluate("plays.tsv", **arguments).algorithm[0]
        == "cagh"
    )
    assert "algorithm.own_artist" in json.loads(cli(f"tune {line} --out best.toml")[1])
    assert "algorithm.own_artist" in recloop.tune("plays.tsv", **arguments)


def test_choice_and_version(cli):
    assert cli("--version")[:2] == (0, f"recloop {recloop.__version__}\n")
    assert cli("run plays.tsv --out run --rounds 0 --choice top")[0] == 0
    assert RunFolder("run").started.settings.choice.name == "top"


def test_inspect_refuses_a_setting_that_is_not_about_reading(cli):
    code, _, error = cli("inspect plays.tsv --set algorithm=sr")
    assert (code, "cannot honour the setting 'algorithm'" in error) == (2, True)


def test_tail_escapes_ids_and_equals_its_python_twin(tmp_path):
    plays = support.TRAIN.assign(ItemId='é"\\\u2028\x9b😀' + support.TRAIN.ItemId.astype(str))
    recloop.run(plays, tmp_path, rounds=1, quiet=True)
    printed = support.command("tail", tmp_path, "--event=listens").stdout
    assert printed.isascii()
    heard = [json.loads(line)["listens"] for line in printed.splitlines()]
    assert heard == recloop.tail(tmp_path, events="listens").listens.tolist()
    stored = recloop.sql(tmp_path, "select item_id from listens").item_id
    assert sorted(item for row in heard for item in row) == sorted(stored)


def test_tail_prints_strict_json(finished):
    printed = support.command("tail", finished, "--event=listens", "--event=recommendations").stdout
    rows = [json.loads(line, parse_constant=pytest.fail) for line in printed.splitlines()]
    assert {row.get("fit", row.get("kept", 0)) for row in rows if row["kind"] == "round"} == {None}
    assert all(0 <= row["kept"] <= 1 for row in rows if row["kind"] == "probe")
