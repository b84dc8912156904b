"""Studies on a real Dask scheduler, with workers in processes of their own."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client

import recloop
from tests import support
from tests.kafka.running import wait_until
from tools.broker import free_port

pytestmark = pytest.mark.slow

STUDY = """
rounds = 6
seeds = 2
settings = {choice = "tests.kafka.plugins:PacedChoice"}
grid.rerank = ["none", "exposure"]
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    port = free_port()
    options = ["--host=127.0.0.1", f"--port={port}", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    with subprocess.Popen([sys.executable, "-m", "distributed.cli.dask_scheduler", *options]) as scheduler:
        try:
            with Client(f"tcp://127.0.0.1:{port}", timeout=60, set_as_default=False) as client:
                yield client
        finally:
            scheduler.kill()


@pytest.fixture
def add_worker(client, tmp_path):
    def add_worker(*options, **variables):
        count = len(client.nthreads())
        command = [sys.executable, "-m", "distributed.cli.dask_worker", client.scheduler.address, *options]
        command += [
            "--host=127.0.0.1",
            "--nthreads=1",
            "--no-dashboard",
            f"--local-directory={tmp_path}/dask",
        ]
        process = stack.enter_context(subprocess.Popen(command, env=os.environ | variables, cwd=tmp_path))
        stack.callback(process.terminate)
        client.wait_for_workers(count + 1, timeout=60)
        return process

    with ExitStack() as stack:
        yield add_worker
    wait_until(lambda: not client.nthreads())


@pytest.fixture
def file(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


def study(file, out, **options):
    return recloop.study(file, out, data=support.TRAIN, test=support.TEST, quiet=True, **options)


def running(out):
    started = out.glob("runs/**/control/closed/round-0001.json")
    return [run for file in started if recloop.status(run := file.parents[2]).state[0] == "running"]


def test_a_study_outlives_its_command_and_a_worker_and_equals_a_local_one(client, add_worker, file, tmp_path):
    (pace := tmp_path / "pace").touch()
    doomed = add_worker("--no-nanny", RECLOOP_TEST_PACE=str(pace))
    add_worker(RECLOOP_TEST_PACE=str(pace))
    support.TRAIN.to_csv(tmp_path / "train.csv", index=False)
    support.TEST.to_csv(tmp_path / "test.csv", index=False)
    out = tmp_path / "there"
    command = [*support.COMMAND, "study", file, "--out", out, "--cluster", client.scheduler.address]
    command += ["--data", tmp_path / "train.csv", "--test", tmp_path / "test.csv", "--rounds", "30"]

    with subprocess.Popen(command) as first:
        wait_until(lambda: running(out) or first.poll())
        first.kill()
    wait_until(lambda: not running(out))
    assert not list(out.glob("runs/**/closed/round-0030.json"))

    with subprocess.Popen(command) as second:
        wait_until(lambda: len(running(out)) == 2 or second.poll())
        doomed.kill()
        time.sleep(0.5)
        pace.unlink()
    assert second.returncode == 0

    here = study(file, tmp_path / "here", rounds=30)
    pd.testing.assert_frame_equal(study(file, out, rounds=30, cluster=client), here, check_exact=True)
    runs = [path.parents[2].relative_to(out) for path in out.glob("runs/**/closed/run-0000.json")]
    assert len(runs) == 4
    assert [support.digest(out / run) for run in runs] == [
        support.digest(tmp_path / "here" / r) for r in runs
    ]


def test_workers_that_differ_are_refused_before_any_run(client, add_worker, file, tmp_path, monkeypatch):
    for side, weight in ("ours", 1), ("theirs", 2):
        (tmp_path / side).mkdir()
        (tmp_path / side / "sided.py").write_text(f"from examples.xquad import XQuad\nWEIGHT = {weight}")
    monkeypatch.syspath_prepend(tmp_path / "ours")
    add_worker("--no-nanny", PYTHONPATH=str(tmp_path / "theirs"))

    def refused(message, **options):
        with pytest.raises(recloop.InputError, match=message):
            study(file, tmp_path / "out", cluster=client, **options)
        assert not list(tmp_path.glob("out/*"))

    refused("worker at .* has another version of sided:XQuad", settings={"grid.rerank": ["sided:XQuad"]})
    with monkeypatch.context() as patch:
        patch.setattr(Path, "touch", lambda _: None)  # As if this machine had a folder of its own there.
        patch.setattr(Path, "unlink", lambda *_, **__: None)
        refused("worker at .* cannot write to .*; all workers must share it")
    (newer := tmp_path / "theirs" / "numba-99.dist-info").mkdir()
    (newer / "METADATA").write_text("Name: numba\nVersion: 99\n")
    refused("worker at .* has numba 99, and this machine has")


def test_no_scheduler_and_a_wrong_type(file, tmp_path, monkeypatch):
    monkeypatch.setattr("recloop.studies.cluster.SECONDS_TO_CONNECT", 0.5)
    with pytest.raises(recloop.InputError, match="cannot reach a Dask scheduler"):
        study(file, tmp_path / "out", cluster=f"127.0.0.1:{free_port()}")
    with pytest.raises(recloop.InputError, match="an address or a Dask client, not int"):
        study(file, tmp_path / "out", cluster=8786)
