"""Whatever stops a run, `resume` gives what an undisturbed run gives."""

import errno
import os
import signal
import subprocess
import time

import pytest

import recloop
from recloop import InputError, RecloopError
from recloop_streams.writer import FolderWriter
from tests import support

METRICS = "select * from metrics"


def assert_same(run, undisturbed):
    assert recloop.status(run).equals(recloop.status(undisturbed))
    assert recloop.sql(run, METRICS).equals(recloop.sql(undisturbed, METRICS))


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    """A file, and the run of 60 rounds that it gives."""
    folder = tmp_path_factory.mktemp("long")
    support.TRAIN.to_csv(folder / "plays.tsv", sep="\t", index=False)
    recloop.run(
        folder / "plays.tsv", folder / "run", rounds=60, rerank="consumption", protocol="released", quiet=True
    )
    return folder / "plays.tsv", folder / "run"


def stop_at(arguments, file, how):
    with subprocess.Popen([*support.COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as process:
        while not file.exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.001)
        process.send_signal(how)
        return process.communicate()[1], process.returncode


@pytest.mark.slow
def test_kill_and_ctrl_c(long_run, tmp_path):
    data, undisturbed = long_run
    run = tmp_path / "run"
    start = ["run", data, "--out", run, "--rounds=60", "--rerank=consumption", "--protocol=released"]
    stop_at(start, run / "pending.json", signal.SIGKILL)
    stop_at(["resume", run], run / "seeds/seeds-round-0004.parquet", signal.SIGKILL)
    assert recloop.status(run).state[0] == "interrupted"
    message, code = stop_at(["resume", run], run / "listens/listens-round-0020.parquet", signal.SIGINT)
    assert (code, "recloop resume" in message, "Traceback" in message) == (130, True, False)
    recloop.resume(run, quiet=True)
    assert_same(run, undisturbed)


@pytest.mark.parametrize("writes", [1, 4, 8, 9, 13, 17, 30, 52])
def test_a_full_disk(finished, tmp_path, monkeypatch, writes):
    """Each write flushes its file and then its folder."""
    flush, left = os.fsync, iter(range(2 * writes))

    def until_full(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        flush(descriptor)

    for name, log in (("train", support.TRAIN), ("test", support.TEST)):
        log.to_csv(tmp_path / name, sep="\t", index=False)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", until_full)
        with pytest.raises(RecloopError, match=r"cannot write .*: No space left on device"):
            recloop.run(
                tmp_path / "train", tmp_path / "run", test=tmp_path / "test", rounds=6, rerank="exposure"
            )
    recloop.resume(tmp_path / "run", quiet=True)
    assert_same(tmp_path / "run", finished)
    assert not list(tmp_path.rglob("*.tmp"))


@pytest.mark.parametrize("first", [0, 3, 4])
def test_extending_a_run_only_appends(finished, tmp_path, first):
    support.run(tmp_path, {"rerank": "exposure"}, rounds=first)
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.*") if "cache" not in file.parts}
    recloop.resume(tmp_path, rounds=6, quiet=True)
    assert_same(tmp_path, finished)
    assert before == {file: file.read_bytes() for file in before}


def test_a_run_cannot_be_shortened(copy):
    with pytest.raises(InputError, match="can only extend"):
        recloop.resume(copy, rounds=3)


def test_a_second_writer_is_refused(copy):
    (copy / "control/closed/accuracy-0002.json").unlink()
    with FolderWriter(copy):
        assert recloop.status(copy).state[0] == "running"
        with pytest.raises(InputError, match="another process is writing"):
            recloop.resume(copy)


def test_a_run_is_never_overwritten(copy, finished):
    with pytest.raises(InputError, match="already holds a run"):
        support.run(copy, seed=99)
    assert_same(copy, finished)
