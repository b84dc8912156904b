"""A folder of each released format opens whole, replays and can be extended. Never rewrite one."""

import shutil
from pathlib import Path

import pytest

import recloop

VIEWS = ["items", "history", "seeds", "recommendations", "listens", "probes", "answers"]


def test_format_1(tmp_path):
    run = shutil.copytree(Path(__file__).parent / "1", tmp_path / "run")
    replayed = recloop.replay(run, quiet=True)
    assert (replayed.state[0], replayed.playlists[0]) == ("finished", "recomputed")
    assert replayed.digest[0] == "8663daf19832f3ebfd48154bc7ff25d01f51836433b584f4e0206f4f82a66a68"
    assert all(len(recloop.sql(run, f"from {view}")) for view in VIEWS)
    assert recloop.resume(run, rounds=4, quiet=True).gini[:2].tolist() == pytest.approx(
        [0.1870175438596491, 0.04325744308231173]
    )
