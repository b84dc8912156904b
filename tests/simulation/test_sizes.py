"""What plainly cannot fit is refused before anything is written, with what to lower."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import recloop
from recloop.configure import configure
from recloop.sizes import needs
from recloop_streams.folder import RunFolder
from tests import support


def test_too_little_disk_for_a_run_its_extension_or_a_study(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=5e6))
    with pytest.raises(recloop.InputError, match="and 5 MB are free; lower the rounds"):
        support.run(tmp_path / "run", rounds=9000)
    assert not (tmp_path / "run").exists()
    support.run(tmp_path / "run", rounds=1)
    with pytest.raises(recloop.InputError, match="lower the rounds"):
        recloop.resume(tmp_path / "run", rounds=9000)
    assert recloop.status(tmp_path / "run").rounds[0] == 1
    (tmp_path / "study.toml").write_text("rounds = 9000")
    with pytest.raises(recloop.InputError, match="lower the rounds"):
        recloop.study(tmp_path / "study.toml", tmp_path / "study", data=support.TRAIN, quiet=True)
    assert not (tmp_path / "study").exists()


def test_too_little_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=1e8))
    with pytest.raises(recloop.InputError, match=r"of memory, and can have 100 MB; lower .*listening\.share"):
        support.run(tmp_path / "run")


def test_the_estimate_of_disk_is_near_what_a_run_takes(finished):
    taken = sum(file.stat().st_size for file in finished.rglob("*.*"))
    assert taken / 3 < needs(configure(None, {"rounds": 6}), RunFolder(finished).dataset).disk < taken * 3


def one_session(plays):
    items = np.arange(plays)
    return pd.DataFrame({"SessionId": 5000, "ItemId": items, "Time": 9000 + items, "ArtistId": items // 5})


def test_cagh_refuses_a_session_of_too_many_artists(tmp_path):
    log = pd.concat([support.TRAIN.drop(columns="UserId"), one_session(5 * 5001)])
    with pytest.raises(recloop.InputError, match="one has 5,001, above the limit of 5,000"):
        recloop.run(log, tmp_path, test=support.TEST.drop(columns="UserId"), algorithm="cagh", quiet=True)


def test_every_prefix_of_too_long_a_session_is_refused(tmp_path):
    train, test = support.TRAIN.drop(columns="UserId"), one_session(10_001)
    test = test.assign(ItemId=test.ItemId % 7 + 20, ArtistId=(test.ItemId % 7 + 20) // 5)
    with pytest.raises(recloop.InputError, match="a held-out session has 10,001 plays"):
        recloop.run(train, tmp_path / "run", test=test, protocol="released", quiet=True)
    assert len(recloop.run(train, tmp_path / "run", test=test, rounds=0, quiet=True)) == 1
