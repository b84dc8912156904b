"""Whole simulations."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import recloop
from recloop import RecloopError
from tests import support


@pytest.mark.slow
def test_a_run_killed_in_a_nights_training_has_the_digest_of_an_undisturbed_one(tmp_path):
    settings = {"algorithm": "narm", "algorithm.units": 8, "algorithm.device": "cpu", "retraining.epochs": 4}
    data, killed = tmp_path / "plays.tsv", tmp_path / "killed"
    support.TRAIN.to_csv(data, sep="\t", index=False)
    recloop.run(data, tmp_path / "whole", rounds=6, settings=settings, quiet=True)

    flags = [f"--set={key}={value}" for key, value in settings.items()]
    with subprocess.Popen(
        [*support.COMMAND, "run", data, "--out", killed, "--rounds=6", "--quiet", *flags]
    ) as process:
        while not (killed / "listens/listens-round-0006.parquet").exists():
            assert process.poll() is None
            time.sleep(0.001)
        process.send_signal(signal.SIGKILL)
    assert not (killed / "models/night-0002.npz").exists()

    recloop.resume(killed, quiet=True)
    assert support.digest(killed) == support.digest(tmp_path / "whole")


def test_a_diverged_model_leaves_no_metric(tmp_path):
    with pytest.raises(RecloopError, match="diverged"):
        support.run(tmp_path, {"algorithm": "gru4rec", "algorithm.learning_rate": 1e6})
    assert recloop.sql(tmp_path, "select * from metrics").empty


@pytest.mark.slow
def test_kernels_from_the_cache_train_the_same_bits_as_newly_compiled_ones(tmp_path):
    program = (
        "from tests.neural.helpers import *; print([fitted(m).weights()['items'].tobytes() for m in MODELS])"
    )
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "cwd": Path(__file__).parents[2]}
    first, second = (subprocess.check_output([sys.executable, "-c", program], **options) for _ in range(2))
    assert first == second
