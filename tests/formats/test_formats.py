"""A folder of each released format opens whole, replays and can be extended. Never rewrite one."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import recloop

VIEWS = ["items", "history", "seeds", "recommendations", "listens", "probes", "answers"]


def assert_opens_whole(run, digest):
    replayed = recloop.replay(run, quiet=True)
    assert (replayed.state[0], replayed.playlists[0]) == ("finished", "recomputed")
    assert replayed.digest[0] == digest
    assert all(len(recloop.sql(run, f"from {view}")) for view in VIEWS)


def test_format_1(tmp_path):
    run = shutil.copytree(Path(__file__).parent / "1", tmp_path / "run")
    assert_opens_whole(run, "8663daf19832f3ebfd48154bc7ff25d01f51836433b584f4e0206f4f82a66a68")
    assert recloop.sql(run, "select count(user_id) as known from history").known[0] == 0
    assert recloop.resume(run, rounds=4, quiet=True).gini[:2].tolist() == pytest.approx(
        [0.1870175438596491, 0.04325744308231173]
    )


@pytest.mark.slow
def test_format_2(tmp_path):
    """Its listeners have users and taste, and it has releases and a reranker: all that format 1 lacks."""
    run = shutil.copytree(Path(__file__).parent / "2", tmp_path / "run")
    assert_opens_whole(run, "0c203901bdc925f423b22744ff2bcb8e868c58b4086ff5a486a737dec0c257e9")
    assert recloop.sql(run, "select count(distinct user_id) as users from history").users[0] == 15
    assert len(recloop.sql(run, "from items where release_round > 0")) == 8
    assert recloop.sql(run, "from listen_metrics").taste_fit[0] == pytest.approx(0.293454, abs=1e-6)
    metrics = recloop.resume(run, rounds=4, quiet=True)
    assert len(metrics) == 3
    assert metrics.ranking_kept[:2].tolist() == pytest.approx([0.8035467710605887, 0.8029218773509181])


@pytest.mark.slow
def test_a_neural_run_of_format_1_replays_as_logged_and_goes_on_from_its_weights(tmp_path):
    run = shutil.copytree(Path(__file__).parent / "1-neural", tmp_path / "run")
    replayed = recloop.replay(run, quiet=True)
    assert replayed.digest[0] == "c0baa15cafdb8343c755e7e20453681ba456291dace7ca0d075bb43d451269d9"
    assert replayed.playlists[0].startswith("taken as logged")
    with np.load(run / "models/night-0001.npz") as saved:
        before = dict(saved)
    marked = before | {"steps": before["steps"] + 1000}  # Training afresh would lose this mark.
    np.savez(run / "models/night-0001.npz", **marked)
    assert len(recloop.resume(run, rounds=6, quiet=True)) == 3
    with np.load(run / "models/night-0002.npz") as saved:
        assert saved["steps"] > marked["steps"]


def contents(folder):
    return {
        file: file.read_bytes() for file in folder.rglob("*.*") if not {"cache", "report"} & set(file.parts)
    }


def test_format_1_is_read_and_extended_without_being_rewritten(tmp_path):
    run = shutil.copytree(Path(__file__).parent / "1", tmp_path / "run")
    before = contents(run)
    recloop.status(run), recloop.tail(run), recloop.sql(run, "show tables"), recloop.replay(run, quiet=True)
    assert contents(run) == before
    recloop.resume(run, rounds=4, quiet=True)
    assert before.items() <= contents(run).items()
    assert recloop.replay(run, quiet=True).rounds_done[0] == 4


def test_format_1_is_mended(tmp_path):
    run = shutil.copytree(Path(__file__).parent / "1", tmp_path / "run")
    before = recloop.status(run)
    (run / "control/goal-round-0002.json").unlink()
    (run / "recommendations/recommendations-round-0002.parquet").unlink()
    assert recloop.status(run)[["state", "rounds"]].values.tolist() == [["damaged", 2]]
    recloop.resume(run, quiet=True)
    assert recloop.replay(run, quiet=True)[before.columns].equals(before)


def test_a_later_format_is_refused_by_its_number(tmp_path):
    run = shutil.copytree(Path(__file__).parent / "1", tmp_path / "run")
    receipt = run / "control/closed/run-0000.json"
    receipt.write_text(receipt.read_text().replace('"format": 1', '"format": 99'))
    with pytest.raises(recloop.DamagedLogError, match="is in format 99"):
        recloop.status(run)


@pytest.mark.slow
def test_a_study_of_format_1_grows_only_while_its_plugin_answers_as_it_did(tmp_path, monkeypatch):
    """Format 1 has no fingerprints, so the plug-in is judged by its playlists."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "1-study", tmp_path / "copy"))
    code, run = Path("mine.py").read_text(), "study/runs/default-seed0"
    Path("mine.py").write_text(code.replace("1 : length + 1", ":length"))
    with pytest.raises(recloop.InputError, match=r"mine\.py:Skip that answers differently.*--redo"):
        recloop.study("study.toml", "study", seeds=2, quiet=True)
    with pytest.raises(recloop.InputError, match=r"mine\.py:Skip does not repeat"):
        recloop.resume(run, rounds=2, plugins=["mine.py:Skip"], quiet=True)
    Path("mine.py").write_text(code)
    recloop.study("study.toml", "study", seeds=2, rounds=2, jobs=1, quiet=True)
    assert recloop.sql("study", "select rounds_done from runs").rounds_done.tolist() == [2, 2]
