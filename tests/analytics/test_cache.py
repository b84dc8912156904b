"""A cache is shown only if it was computed from this very log."""

import shutil

import pyarrow as pa
import pytest

from recloop_analytics import cache
from recloop_analytics.metrics import cache_metrics, check_metrics, read_metrics
from recloop_analytics.snapshot import Snapshot
from recloop_schemas.errors import DamagedLogError
from recloop_streams.folder import RunFolder


@pytest.fixture(scope="module")
def truth(story):
    return read_metrics(RunFolder(story))


@pytest.fixture
def folder(story, tmp_path):
    return RunFolder(shutil.copytree(story, tmp_path / "run"))


def test_a_cache_is_read_in_place_of_the_log(folder, truth):
    cache_metrics(folder)
    check_metrics(folder)
    shutil.rmtree(folder.path / "recommendations")
    assert read_metrics(folder) == truth


def test_a_stale_cache_is_no_fault_and_is_replaced(folder, truth):
    cache.store(Snapshot.of(folder, rounds=1), "metrics", truth[:2])
    check_metrics(folder)
    assert read_metrics(folder) == truth
    cache_metrics(folder)
    assert len(list((folder.path / "cache").glob("metrics-*"))) == 1


def test_a_damaged_cache(folder, truth):
    cache.store(Snapshot.of(folder), "metrics", truth)
    (file,) = (folder.path / "cache").iterdir()
    file.write_bytes(file.read_bytes().replace(b"gini", b"gina"))
    assert read_metrics(folder) == truth
    with pytest.raises(DamagedLogError, match=f"{file.name} has been changed"):
        check_metrics(folder)


def test_the_cache_of_another_run(folder, truth, hostile, tmp_path):
    other = RunFolder(shutil.copytree(hostile, tmp_path / "other"))
    cache_metrics(other)
    shutil.copytree(other.path / "cache", folder.path / "cache")
    assert read_metrics(folder) == truth
    with pytest.raises(DamagedLogError, match="not computed from this log"):
        check_metrics(folder)


def test_a_cache_of_other_definitions_is_ignored(folder, truth, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(cache, "definitions_hash", lambda: "other")
        cache.store(Snapshot.of(folder), "metrics", truth[:1])
    check_metrics(folder)
    assert read_metrics(folder) == truth


def test_a_wrong_value_is_named(folder, truth):
    cache.store(Snapshot.of(folder), "metrics", truth.set_column(2, "coverage", pa.array([4, 9, 1])))
    with pytest.raises(DamagedLogError, match="coverage of iteration 1 as 9, the log as 2"):
        check_metrics(folder)
