"""A run goes on only with the plug-ins that it began with, and as it would have gone on unbroken."""

import sys
from pathlib import Path

import numpy as np
import pytest

import recloop
from examples.next_item import NextItem
from recloop import InputError, RecloopError
from recloop_streams.folder import RunFolder
from tests import support

SKIPPING = """
import numpy
{top}

class Skip:
    def rerank(self, pool, length, context):
        {inside}
        return pool[:, SKIPPED : SKIPPED + length]
"""
NAME = "plug/mine.py:Skip"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files into the current folder, which is new."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)

    yield write
    for name in [
        name for name in sys.modules if name.partition(".")[0] in ("plug", "helpers", "deeper", "kit")
    ]:
        del sys.modules[name]


def plugin(top="from helpers import SKIPPED", inside="pass", folder="plug"):
    return {f"{folder}/mine.py": SKIPPING.format(top=top, inside=inside)}


@pytest.mark.parametrize(
    ("name", "files", "edited"),
    [
        (NAME, plugin("SKIPPED = 1"), "mine.py"),
        (NAME, plugin() | {"plug/helpers.py": "SKIPPED = 1"}, "helpers.py"),
        (NAME, plugin("", "from helpers import SKIPPED") | {"plug/helpers.py": "SKIPPED = 1"}, "helpers.py"),
        (
            NAME,
            plugin() | {"plug/helpers.py": "from deeper import *", "plug/deeper.py": "SKIPPED = 1"},
            "deeper.py",
        ),
        (
            NAME,
            plugin("from kit import part\nSKIPPED = part.SKIPPED") | {"plug/kit/part.py": "SKIPPED = 1"},
            "kit/part.py",
        ),
        (
            "plug.mine:Skip",
            plugin("from .helpers import SKIPPED") | {"plug/helpers.py": "SKIPPED = 1"},
            "helpers.py",
        ),
    ],
    ids=["its own", "a sibling", "imported late", "two deep", "a package", "a module's"],
)
def test_resume_names_the_changed_file_and_redo_starts_over(write, name, files, edited):
    write(files | {"plug/unrelated.py": ""})
    support.run("run", rounds=3, rerank=name)
    write({"plug/unrelated.py": "x = 1"})
    recloop.resume("run", rounds=4, plugins=[name], quiet=True)
    before = recloop.status("run")

    write({f"plug/{edited}": files[f"plug/{edited}"].replace("SKIPPED = 1", "SKIPPED = 2")})
    with pytest.raises(InputError, match=rf"another version of {name} \(changed: {edited}\).*--redo"):
        recloop.resume("run", rounds=6, plugins=[name])
    with pytest.raises(InputError, match=f"changed: {edited}"):
        recloop.replay("run", plugins=[name])
    assert recloop.status("run").equals(before)

    recloop.resume("run", rounds=6, plugins=[name], redo=True, quiet=True)
    write(plugin("SKIPPED = 2", folder="other"))
    support.run("fresh", rerank="other/mine.py:Skip")
    assert recloop.replay("run", plugins=[name], quiet=True).digest[0] == support.digest("fresh")


def test_plugins_in_two_folders_each_get_their_own_sibling(write):
    write(
        plugin(folder="a")
        | plugin(folder="b")
        | {"a/helpers.py": "SKIPPED = 0", "b/helpers.py": "SKIPPED = 1"}
    )
    for name in ("a", "b"):
        support.run(f"run-{name}", rounds=0, rerank=f"{name}/mine.py:Skip")
    support.run("plain", rounds=0)
    assert support.digest("run-a") == support.digest("plain") != support.digest("run-b")


def test_a_sibling_never_stands_in_for_a_library(write):
    write(
        plugin("import csv\nSKIPPED = csv.QUOTE_MINIMAL") | {"plug/numpy.py": "1 / 0", "plug/csv.py": "1 / 0"}
    )
    assert len(support.run("run", rounds=0, rerank=NAME)) == 1


def test_a_plugin_that_failed_at_once_is_mended_and_resumed(write):
    write(plugin("", "1 / 0"))
    with pytest.raises(RecloopError, match="ZeroDivisionError"):
        support.run("run", rerank=NAME)
    write(plugin("SKIPPED = 1"))
    assert len(recloop.resume("run", plugins=[NAME], quiet=True)) == 3


class Bored:
    """Plays less with every call, which shows only from the seventh round on."""

    calls = 0

    def choose(self, playlists, slots, keys):
        self.calls += 1
        return (np.arange(playlists.shape[1]) < slots[:, None] - self.calls // 19) & (playlists >= 0)


class Rotating:
    calls = 0

    def rerank(self, pool, length, context):
        self.calls += 1
        return pool[:, self.calls // 4 :][:, :length]


def test_a_choice_model_that_keeps_state_gets_it_back(tmp_path):
    support.run(tmp_path / "whole", rounds=9, choice=Bored())
    support.run(tmp_path / "resumed", rounds=6, choice=(used := Bored()))
    with pytest.raises(InputError, match="Bored does not repeat the listens of round 1"):
        recloop.resume(tmp_path / "resumed", rounds=9, plugins=[used])
    recloop.resume(tmp_path / "resumed", rounds=9, plugins=[Bored()], quiet=True)
    assert support.digest(tmp_path / "resumed") == support.digest(tmp_path / "whole")


def test_a_reranker_that_keeps_state_is_refused_and_the_run_stays_as_it_was(tmp_path):
    support.run(tmp_path, rounds=3, rerank=Rotating())
    before = recloop.status(tmp_path)
    with pytest.raises(InputError, match=r"Rotating does not repeat the recommendations of round 3.*--redo"):
        recloop.resume(tmp_path, rounds=6, plugins=[Rotating()])
    assert recloop.status(tmp_path).equals(before)


def test_an_object_with_other_arguments_is_refused(tmp_path):
    support.run(tmp_path, rounds=3, algorithm=NextItem())
    with pytest.raises(InputError, match="NextItem does not repeat"):
        recloop.resume(tmp_path, rounds=6, plugins=[NextItem(at_least=2)])


class Costly:
    """Recommends the items after the seed, moved on by all that it has been trained on."""

    def __init__(self):
        self.nights = []

    def fit(self, log):
        self.items, self.shift = len(log.catalogue), 0
        self.update(log)

    def update(self, log):
        self.nights.append(log.night)
        self.shift += int(log.fresh.values.sum())

    def recommend(self, queries, length):
        return (
            queries.sessions.values[queries.sessions.offsets[:-1], None] + np.arange(5) + self.shift
        ) % self.items

    def weights(self):
        return {"shift": np.array(self.shift)}

    def restore(self, catalogue, weights):
        self.items, self.shift = len(catalogue), int(weights["shift"])


@pytest.mark.parametrize("settings", [{}, {"playlist.padding": "popular", "rerank": "examples.xquad:XQuad"}])
def test_resume_starts_from_a_plugins_weights(tmp_path, settings):
    support.run(tmp_path / "whole", settings, rounds=12, algorithm=Costly())
    support.run(tmp_path / "resumed", settings, rounds=9, algorithm=Costly())
    recloop.resume(
        tmp_path / "resumed", rounds=12, plugins=[model := Costly(), "examples.xquad:XQuad"], quiet=True
    )
    assert model.nights == [4]
    assert support.digest(tmp_path / "resumed") == support.digest(tmp_path / "whole")


def test_weights_that_are_no_arrays_are_refused(tmp_path):
    class Pickling(Costly):
        def weights(self):
            return {"model": self}

    with pytest.raises(RecloopError, match="must return numpy arrays"):
        support.run(tmp_path, algorithm=Pickling())


@pytest.mark.slow
def test_a_study_never_mixes_two_versions_and_mends_its_runs(write, monkeypatch):
    monkeypatch.setattr("recloop_analytics.report.files.write_report", lambda _, out: out)
    write(
        plugin()
        | {"plug/helpers.py": "SKIPPED = 0", "study.toml": f'rounds = 1\ngrid.rerank = ["none", "{NAME}"]'}
    )

    def study(**arguments):
        small = {"data": support.TRAIN, "test": support.TEST, "jobs": 1, "quiet": True}
        return recloop.study("study.toml", "out", **small, **arguments).set_index("metric")

    assert study(seeds=2).difference.f1 == 0
    kept = Path("out/runs/no-reranker-seed0/control/started-run.json").stat().st_mtime_ns
    write({"plug/helpers.py": "SKIPPED = 60"})
    with pytest.raises(InputError, match=r"2 runs in out began with another version .*helpers\.py.*--redo"):
        study(seeds=3)
    first, second = sorted(Path("out/runs").glob("plug*"))
    recloop.resume(first, plugins=[NAME], redo=True, quiet=True)
    with pytest.raises(InputError, match="mix two versions"):
        recloop.sql("out", "from comparison")

    Path("out/runs/no-reranker-seed1/listens/listens-round-0001.parquet").unlink()
    redone = study(seeds=3, redo=True)
    assert redone.difference.f1 < 0
    assert redone["mean"].coverage == 0  # The new version skips the whole pool.
    assert RunFolder(first).started.plugins == RunFolder(second).started.plugins
    assert {recloop.status(run).state[0] for run in Path("out/runs").iterdir()} == {"finished"}
    assert Path("out/runs/no-reranker-seed0/control/started-run.json").stat().st_mtime_ns == kept
