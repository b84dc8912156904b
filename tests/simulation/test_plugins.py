import numpy as np
import pytest

import recloop
from examples.next_item import NextItem
from recloop import InputError, RecloopError
from tests import support

MARKING = """
from pathlib import Path
from examples.next_item import NextItem
Path(__file__).with_suffix(".imported").touch()
"""


class Answering:
    def __init__(self, answer):
        self.answer = answer

    def fit(self, log):
        self.log = log

    def recommend(self, queries, length):
        return self.answer(len(queries))


def test_an_object_an_import_path_and_the_built_in_twin_agree(tmp_path):
    support.run(tmp_path / "object", algorithm=NextItem())
    support.run(tmp_path / "path", {"algorithm.options.at_least": 1}, algorithm="examples.next_item:NextItem")
    support.run(tmp_path / "built-in", {"algorithm.steps": 1}, algorithm="sr")
    assert len({support.digest(folder) for folder in tmp_path.iterdir()}) == 1


def test_own_reranker_and_choice_model(tmp_path):
    class Exposure:
        def rerank(self, pool, length, context):
            places = np.arange(pool.shape[1]) + 10 * np.log(context.exposure[pool].clip(1)) + 1e9 * (pool < 0)
            return np.take_along_axis(pool, places.argsort(kind="stable"), axis=1)[:, :length]

    class Top:
        def choose(self, playlists, slots, keys):
            return (np.arange(playlists.shape[1]) < slots[:, None]) & (playlists >= 0)

    plugins = [Exposure(), Top()]
    support.run(tmp_path / "own", rounds=2, rerank=plugins[0], choice=plugins[1])
    with pytest.raises(InputError, match="pass the object again"):
        recloop.resume(tmp_path / "own", rounds=6)
    recloop.resume(tmp_path / "own", rounds=6, plugins=plugins)
    support.run(tmp_path / "built-in", rerank="exposure", choice="top")
    assert support.digest(tmp_path / "own") == support.digest(tmp_path / "built-in")


def test_a_personal_model_is_told_who_played_and_who_asks(tmp_path):
    class LastPlayed:
        personal = True

        def fit(self, log):
            self.last = dict(zip(log.listeners.tolist(), (s[-1] for s in log.sessions.tolist()), strict=True))

        def recommend(self, queries, length):
            return (
                [[]] * len(queries)
                if queries.listeners is None
                else [[self.last[n]] for n in queries.listeners]
            )

    support.run(tmp_path, {"listening.share": 0.5}, algorithm=LastPlayed())
    own_last = "select session_id, arg_max(item_id, position) from history group by all"
    counts = f"select count(*) as n, count_if((listener_id, item_id) in ({own_last})) as own from probes"
    assert recloop.sql(tmp_path, counts).iloc[0].tolist() == [3 * 90, 3 * 90]


@pytest.mark.slow
def test_opening_a_folder_never_imports_the_code_that_it_names(tmp_path):
    (source := tmp_path / "mine.py").write_text(MARKING)
    run, name, mark = tmp_path / "run", f"{source}:NextItem", tmp_path / "mine.imported"
    support.run(run, rounds=3, algorithm=name)
    mark.unlink()
    recloop.status(run), recloop.sql(run, "select * from metrics"), recloop.report(run)
    for refused in (
        lambda: recloop.resume(run, rounds=6),
        lambda: recloop.replay(run),
        lambda: recloop.serve(run),
    ):
        with pytest.raises(InputError, match=r"mine\.py:NextItem"):
            refused()
    assert not mark.exists()
    assert recloop.status(run).rounds[0] == 3
    assert len(recloop.resume(run, rounds=6, plugins=[name])) == 3
    assert recloop.replay(run, plugins=[name]).playlists[0] == "recomputed"


def test_a_model_that_does_not_repeat_itself_is_replayed_as_logged(tmp_path):
    model = Answering(lambda rows: np.random.default_rng().integers(50, size=(rows, 1)))
    model.deterministic = False
    support.run(tmp_path, algorithm=model)
    assert recloop.replay(tmp_path, plugins=[model]).playlists[0].startswith("taken as logged")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda rows: [[1, 9999]] * rows, "the unknown item 9999"),
        (lambda rows: [[-2]] * rows, "the unknown item -2"),
        (lambda rows: [[4, 2, 4]] * rows, "item 4 twice"),
        (lambda rows: [[-1, 2]] * rows, "after an empty slot"),
        (lambda rows: [[1]] * (rows - 1), "playlists of shape"),
        (lambda rows: [range(31)] * rows, "at most 30"),
        (lambda rows: [[0.5]] * rows, "float64 values"),
        (lambda rows: [["a"]] * rows, "where item numbers are expected"),
        (lambda rows: None, "NoneType that is not a list of playlists"),
        (lambda rows: 1 / 0, r"failed at .*test_plugins\.py:\d+: ZeroDivisionError"),
    ],
)
def test_a_wrong_answer_stops_at_the_boundary(tmp_path, answer, message):
    with pytest.raises(RecloopError, match=message):
        support.run(tmp_path, algorithm=Answering(answer))
    assert not (tmp_path / "recommendations").exists()


@pytest.mark.parametrize(
    ("choose", "message"),
    [(lambda playlists: playlists >= 0, "more items"), (lambda playlists: playlists, "booleans")],
)
def test_a_wrong_choice_stops_at_the_boundary(tmp_path, choose, message):
    class Choice:
        def choose(self, playlists, slots, keys):
            return choose(playlists)

    with pytest.raises(RecloopError, match=message):
        support.run(tmp_path, choice=Choice())


def test_a_plugin_cannot_change_the_log(tmp_path):
    class Sorting(NextItem):
        def fit(self, log):
            log.sessions.values.sort()

    with pytest.raises(RecloopError, match="read-only"):
        support.run(tmp_path, algorithm=Sorting())


@pytest.mark.parametrize("name", ["nowhere:Model", "examples.next_item:Missing", "collections:Counter"])
def test_a_plugin_that_cannot_be_loaded_is_refused_before_any_work(tmp_path, name):
    with pytest.raises(InputError, match=name):
        support.run(tmp_path / "run", algorithm=name)
    assert not (tmp_path / "run").exists()
