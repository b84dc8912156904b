"""A run's topics are its own: no other run adopts or lengthens them, and only a whole folder frees them."""

import json
import shutil

import pytest

import recloop
from tests.kafka.running import assert_as_embedded
from tests.support import command, run

pytestmark = pytest.mark.kafka


def test_a_new_run_adopts_no_topics_whether_or_not_its_plugin_was_edited(broker, name, tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("from tests.kafka.plugins import Neighbours\n")
    settings, where = {"algorithm": f"{file}:Neighbours"}, {"broker": broker.address, "name": name}
    run(tmp_path / "first", settings)
    recloop.replay(
        tmp_path / "first", plugins=list(settings.values()), to_kafka=broker.address, name=name, quiet=True
    )
    with pytest.raises(recloop.InputError, match=r"taken .* by an earlier run; choose another --name"):
        run(tmp_path / "second", settings, **where)
    file.write_text("from tests.kafka.plugins import Fickle as Neighbours\n")
    with pytest.raises(recloop.InputError, match=r"taken .*mine\.py"):
        run(tmp_path / "second", settings, **where)
    assert not (tmp_path / "second").exists()


def test_a_copy_that_goes_further_does_not_lengthen_the_original(broker, name, tmp_path):
    original, copy, where = tmp_path / "original", tmp_path / "copy", {"broker": broker.address, "name": name}
    run(original, rounds=3)
    shutil.copytree(original, copy)
    recloop.resume(copy, rounds=12, quiet=True, **where)
    recloop.resume(original, rounds=6, quiet=True, **where)
    assert_as_embedded(original, {}, 6)
    assert_as_embedded(copy, {}, 12)

    listed = json.loads(command("topics", "--broker", broker.address, "--json").stdout)
    assert {"name": name, "state": "finished", "rounds_done": 12, "rounds": 12, "algorithm": "sknn"} in listed
    with pytest.raises(recloop.InputError, match="a longer run"):
        recloop.topics(broker.address, delete=original)
    (lost := next(copy.glob("listens/*.parquet"))).rename(tmp_path / "kept")
    with pytest.raises(recloop.InputError, match="unfinished or damaged, so its topics stay"):
        recloop.topics(broker.address, delete=copy)
    (tmp_path / "kept").rename(lost)
    assert command("topics", "--broker", broker.address, "--delete", copy).returncode == 0
    assert name not in list(recloop.topics(broker.address).name)
    assert recloop.status(copy).state[0] == "finished"
