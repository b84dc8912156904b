"""`status` tells a damaged folder from a finished one, and `resume` recomputes what can be derived."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recloop
from tests import support

DERIVED = [
    "seeds/seeds-round-0001.parquet",
    "seeds/questions-accuracy-0001.parquet",
    "recommendations/recommendations-round-0005.parquet",
    "recommendations/recommendations-probe-0002.parquet",
    "recommendations/answers-accuracy-0000.parquet",
    "listens/listens-round-0002.parquet",
    "control/exposure-round-0003.parquet",
    "control/closed/round-0004.json",
    "control/goal-round-0006.json",
]


def spoil(file, how):
    data = bytearray(file.read_bytes())
    if how == "deleted":
        file.unlink()
    elif how == "cut":
        file.write_bytes(data[: len(data) // 2])
    else:
        data[0] ^= 1
        file.write_bytes(data)


def log_of(run):
    return {
        file.relative_to(run): file.read_bytes() for file in run.rglob("*.*") if "cache" not in file.parts
    }


@pytest.mark.parametrize("name", DERIVED)
@pytest.mark.parametrize("how", ["deleted", "cut", "changed"])
def test_a_derived_file_is_named_and_recomputed(copy, finished, capsys, name, how):
    spoil(copy / name, how)
    status = recloop.status(copy).iloc[0]
    assert (status.state, status.rounds, name in status.damage) == ("damaged", 6, True)
    recloop.resume(copy)
    assert name in capsys.readouterr().err
    assert log_of(copy) == log_of(finished)


@settings(max_examples=8)
@given(data=st.data())
def test_any_set_of_derived_files_is_recomputed(finished, tmp_path_factory, data):
    run = shutil.copytree(finished, tmp_path_factory.mktemp("spoiled") / "run")
    derived = sorted(
        str(name) for name in log_of(run) if name.parts[0] != "history" and "run" not in name.name
    )
    for name in data.draw(st.sets(st.sampled_from(derived), min_size=2)):
        spoil(run / name, data.draw(st.sampled_from(["deleted", "cut"])))
    recloop.resume(run, rounds=6, quiet=True)
    assert log_of(run) == log_of(finished)


def test_losing_the_latest_goal_does_not_shorten_the_run(tmp_path):
    support.run(tmp_path, rounds=3)
    recloop.resume(tmp_path, rounds=9, quiet=True)
    digest = support.digest(tmp_path)
    for name in ("round-0008", "round-0009", "probe-0003", "accuracy-0003"):
        (tmp_path / f"control/closed/{name}.json").unlink()
    (tmp_path / "control/goal-round-0009.json").unlink()
    assert recloop.status(tmp_path)[["state", "rounds_done", "rounds"]].values.tolist() == [["damaged", 7, 9]]
    assert recloop.sql(tmp_path, "select max(round) as last from listens")["last"][0] == 7
    recloop.resume(tmp_path, quiet=True)
    assert support.digest(tmp_path) == digest


def test_a_lost_receipt_does_not_shorten_a_query(copy):
    (copy / "control/closed/round-0002.json").unlink()
    with pytest.raises(recloop.DamagedLogError, match=r"round-0002\.json"):
        recloop.sql(copy, "from listens")


def test_a_damaged_run_is_mended_before_it_is_extended(copy, tmp_path):
    spoil(copy / "listens/listens-round-0002.parquet", "cut")
    recloop.resume(copy, rounds=9, quiet=True)
    support.run(tmp_path / "whole", {"rerank": "exposure"}, rounds=9)
    assert support.digest(copy) == support.digest(tmp_path / "whole")


def test_the_real_log_cannot_be_recomputed(copy):
    spoil(copy / "history/plays-train.parquet", "cut")
    assert recloop.status(copy).state[0] == "damaged"
    for redo in (False, True):
        with pytest.raises(recloop.DamagedLogError, match=r"plays-train.*cannot be recomputed"):
            recloop.resume(copy, redo=redo)


class Dice:
    deterministic = False

    def fit(self, log):
        pass

    def recommend(self, queries, length):
        return np.random.default_rng().integers(50, size=(len(queries), 1))


def test_playlists_that_do_not_repeat_are_never_replaced_by_others(tmp_path):
    model = Dice()
    support.run(tmp_path, algorithm=model)
    before = log_of(tmp_path)
    spoil(tmp_path / "listens/listens-round-0002.parquet", "deleted")
    recloop.resume(tmp_path, plugins=[model], quiet=True)
    assert log_of(tmp_path) == before
    spoil(tmp_path / "recommendations/recommendations-round-0002.parquet", "deleted")
    with pytest.raises(recloop.InputError, match=r"does not give the recommendations of round 2.*--redo"):
        recloop.resume(tmp_path, plugins=[model], quiet=True)
    recloop.resume(tmp_path, plugins=[model], redo=True, quiet=True)
    assert recloop.replay(tmp_path, plugins=[model], quiet=True).state[0] == "finished"


@pytest.mark.slow
def test_the_commands_say_so(copy):
    spoil(copy / "listens/listens-round-0002.parquet", "deleted")
    status = support.command("status", copy, "--json")
    assert (json.loads(status.stdout)["state"], "recloop resume" in status.stderr) == ("damaged", True)
    resumed = support.command("resume", copy)
    assert (resumed.returncode, "Recomputed round 2" in resumed.stderr) == (0, True)
