import re
import shutil

import pytest

import recloop
from recloop import DamagedLogError
from recloop_schemas.events.blocks import Series
from recloop_schemas.events.schedule import Step
from recloop_streams.folder import RunFolder
from recloop_streams.writer import FolderWriter
from tests import support

FILES = [
    "control/started-run.json",
    "control/goal-round-0006.json",
    "control/closed/run-0000.json",
    "control/closed/round-0002.json",
    "control/exposure-round-0001.parquet",
    "history/items-train.parquet",
    "history/plays-test.parquet",
    "seeds/seeds-probe-0001.parquet",
    "recommendations/answers-accuracy-0002.parquet",
    "listens/listens-round-0006.parquet",
]


def test_a_moved_folder_replays(copy, finished):
    result = recloop.replay(copy, quiet=True)
    assert (result.playlists[0], result.digest[0]) == ("recomputed", support.digest(finished))


def test_an_unfinished_run_replays_as_far_as_it_goes(copy):
    shutil.rmtree(copy / "cache")
    for receipt in ("round-0006", "probe-0002", "accuracy-0002"):
        (copy / f"control/closed/{receipt}.json").unlink()
    assert recloop.replay(copy, quiet=True).rounds_done[0] == 5


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("damage", ["cut", "changed", "deleted"])
def test_damage_is_named(copy, name, damage):
    data = bytearray((copy / name).read_bytes())
    data[len(data) // 2] ^= 1
    if damage == "deleted":
        (copy / name).unlink()
    else:
        (copy / name).write_bytes(data if damage == "changed" else (copy / name).read_bytes()[:-1])
    # A changed receipt may show as the file that no longer matches it.
    with pytest.raises(DamagedLogError, match=f"{re.escape(name)}|receipt|goal-round"):
        recloop.replay(copy, quiet=True)


@pytest.mark.slow
def test_a_forged_event_with_fresh_checksums_is_found(copy):
    folder, step = RunFolder(copy), Step("round", 4)
    logged = {series: folder.read(series) for series in folder.schedule.series(step)}
    block = logged[Series("listens", *step)][1]
    block.listens.values[0] += 1
    with FolderWriter(copy) as writer:
        writer.close_step(step, folder.goal, logged.values())
    result = support.command("replay", copy)
    assert result.returncode == 1
    assert "listens-round-0004.parquet, block 1: the log has {'listener': 32," in result.stderr
