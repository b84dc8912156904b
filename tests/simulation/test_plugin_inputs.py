"""What plug-ins are given: a seed, a matrix, scores, the listener's history, and their own options."""

from collections import Counter

import numpy as np
import pytest

import recloop
from examples.next_item import NextItem
from examples.xquad import XQuad
from recloop import InputError, RecloopError
from recloop_recommenders.plugins import adapters
from recloop_streams.folder import RunFolder
from tests import support
from tests.reference import models

ALS = {"algorithm": {"name": "examples.implicit_als:Als", "options": {"factors": 4, "iterations": 2}}}


class Watching(NextItem):
    """As a reranker it changes nothing. It keeps all that it is shown."""

    def __init__(self):
        super().__init__()
        self.logs, self.calls, self.queries = [], [], []

    def fit(self, log):
        self.logs.append(log)
        super().fit(log)

    def recommend(self, queries, length):
        self.queries.append(queries)
        return super().recommend(queries, length)

    def rerank(self, pool, length, context):
        self.calls.append((pool, context))
        return pool[:, :length]


def real_rows(matrix):
    return [[item for item in row if item >= 0] for row in matrix.tolist()]


def test_fit_gets_a_seed_that_follows_the_runs(tmp_path):
    def seeds(name, seed):
        support.run(tmp_path / name, algorithm=(model := Watching()), seed=seed)
        return [log.seed for log in model.logs]

    first, again, other = seeds("a", 1), seeds("b", 1), seeds("c", 2**62)
    assert first == again
    assert len({*first, *other}) == 6
    assert all(type(seed) is int and 0 <= seed < 2**31 for seed in other)
    recloop.evaluate(support.TRAIN, support.TEST, algorithm=(model := Watching()), seed=1, quiet=True)
    assert model.logs[0].seed == first[0]


def test_a_library_model_differs_by_seed_and_resumes_from_its_weights(tmp_path):
    answers = "select item_id from answers where iteration = 0 order by session_id, rank"
    for seed in (0, 1):
        support.run(tmp_path / str(seed), ALS, seed=seed)
    assert not recloop.sql(tmp_path / "0", answers).equals(recloop.sql(tmp_path / "1", answers))
    support.run(tmp_path / "resumed", ALS, rounds=4)
    recloop.resume(tmp_path / "resumed", rounds=6, plugins=[ALS["algorithm"]["name"]], quiet=True)
    assert support.digest(tmp_path / "resumed") == support.digest(tmp_path / "0")


def test_the_log_as_a_matrix(tmp_path):
    settings = {"listening.share": 0.1, "retraining.real": False}
    support.run(tmp_path, settings, algorithm=(model := Watching()))
    for log in model.logs:
        for rows, owners in (("sessions", range(len(log))), ("listeners", log.listeners.tolist())):
            plays = Counter(
                (row, item) for row, s in zip(owners, log.sessions.tolist(), strict=True) for item in s
            )
            assert dict(log.matrix(rows).todok()) == plays
        assert log.matrix("listeners").shape == (90, len(log.catalogue))


@pytest.mark.parametrize("settings", [{}, {"playlist.exclude_seed": True, "seeds.length": 2}], ids=str)
def test_a_reranker_gets_scores_listeners_and_history(tmp_path, settings):
    support.run(tmp_path, settings, rounds=1, rerank=(reranker := Watching()))
    real = RunFolder(tmp_path).dataset.train.plays.tolist()
    scores = models.sknn(real, None)
    assert {context.listeners is None for _, context in reranker.calls} == {False, True}
    for pool, context in reranker.calls:
        seeds = context.seeds.tolist()
        history = seeds if context.listeners is None else [real[listener] for listener in context.listeners]
        assert real_rows(context.history()) == history
        expected = [
            [scores(seed)[i] / models.fixed(1) if i >= 0 else -np.inf for i in row]
            for seed, row in zip(seeds, pool, strict=True)
        ]
        assert context.scores == pytest.approx(np.array(expected))


def test_a_reranker_learns_each_night_and_only_once_if_it_is_the_model_too(tmp_path):
    support.run(tmp_path / "own", rerank=(reranker := Watching()))
    support.run(tmp_path / "both", algorithm=(both := Watching()), rerank=both)
    assert [[log.night for log in plugin.logs] for plugin in (reranker, both)] == [[0, 1, 2]] * 2


def test_scores_are_asked_for_only_where_they_can_be_read(tmp_path):
    for number, (rerank, wanted) in enumerate([("none", False), ("exposure", False), (Watching(), True)]):
        support.run(tmp_path / str(number), rounds=0, algorithm=(model := Watching()), rerank=rerank)
        assert {queries.scored for queries in model.queries} == {wanted}


class Answering:
    def __init__(self, answer):
        self.answer = answer

    def fit(self, log):
        pass

    def recommend(self, queries, length):
        return self.answer(len(queries))


@pytest.mark.parametrize(
    ("answer", "scores"),
    [
        (lambda rows: ([[4, 2]] * rows, [[7, -3]] * rows), [7, -3]),
        (
            lambda rows: (np.array([[4, 2, -1]] * rows), np.array([[7, -3, np.nan]] * rows, np.float32)),
            [7, -3],
        ),
        (lambda rows: [[4, 2]] * rows, [1, 1 / 2]),
        (lambda rows: ([4, 2],) * rows, [1, 1 / 2]),
    ],
    ids=["lists", "matrices", "no scores", "a tuple of playlists"],
)
def test_a_models_own_scores_reach_the_reranker(tmp_path, answer, scores):
    support.run(
        tmp_path, {"block_size": 2}, rounds=0, algorithm=Answering(answer), rerank=(reranker := Watching())
    )
    assert {tuple(row[:3]) for _, context in reranker.calls for row in context.scores} == {(*scores, -np.inf)}


@pytest.mark.parametrize("scores", [[1], [1, np.nan], ["a", "b"], [1] * 99, 5])
def test_wrong_scores_stop_at_the_boundary(tmp_path, scores):
    model = Answering(lambda rows: ([[4, 2]] * rows, [scores] * rows))
    with pytest.raises(RecloopError, match="not one finite number for each item"):
        support.run(tmp_path, algorithm=model, rerank=Watching())


def test_a_choice_model_gets_a_context(tmp_path):
    support.run(tmp_path, {"listening.listens": 3}, choice="tests.kafka.plugins:Unheard")
    heard = """
        select listener_id, item_id from listens
        union all (select session_id, item_id from history where split = 'train' group by all)
    """
    assert (
        recloop.sql(
            tmp_path, f"select max(n) from (select count(*) n from ({heard}) group by listener_id, item_id)"
        ).iloc[0, 0]
        == 1
    )
    most = "select round, max(position) as most from listens group by round order by round"
    assert recloop.sql(tmp_path, most).most.tolist() == [3, 2] * 3


def test_methods_that_a_plugin_has_for_its_own_purposes_are_left_alone(tmp_path):
    class Old(NextItem):
        weights = (0.5, 0.5)

        def choose(self, playlists, slots, keys, most=10):
            return (np.arange(playlists.shape[1]) < slots.clip(max=most)[:, None]) & (playlists >= 0)

    class Reranker:
        def fit(self, features, labels):
            raise AssertionError

        def rerank(self, pool, length, context):
            pool[:, length:] = -1
            return pool[:, :length]

    support.run(tmp_path / "own", algorithm=Old(), rerank=Reranker(), choice=Old())
    support.run(tmp_path / "built-in", {"algorithm.steps": 1}, algorithm="sr", choice="top")
    assert support.digest(tmp_path / "own") == support.digest(tmp_path / "built-in")


def test_long_histories_split_a_batch_and_change_nothing(tmp_path, monkeypatch):
    parts = {"rerank": "examples.xquad:XQuad", "choice": "tests.kafka.plugins:Unheard"}
    support.run(tmp_path / "whole", **parts)
    monkeypatch.setattr(adapters, "MOST_HISTORY_CELLS", 100)
    support.run(tmp_path / "split", **parts)
    support.run(tmp_path / "watched", rounds=0, rerank=(reranker := Watching()))
    assert max(context.history().size for _, context in reranker.calls) <= 100
    assert support.digest(tmp_path / "split") == support.digest(tmp_path / "whole")


def test_xquad_follows_its_formula(tmp_path):
    class Checked(XQuad):
        def rerank(self, pool, length, context):
            playlists = super().rerank(pool, length, context)
            for items, scores, history, playlist in zip(
                real_rows(pool),
                context.scores,
                real_rows(context.history()),
                real_rows(playlists),
                strict=True,
            ):
                low, high = scores[len(items) - 1], scores[0]
                relevance = {
                    item: (score - low) / ((high - low) or 1)
                    for item, score in zip(items, scores, strict=False)
                }
                for slot, item in enumerate(playlist):
                    worth = {
                        i: self.worth(i, relevance[i], history, playlist[:slot])
                        for i in items
                        if i not in playlist[:slot]
                    }
                    assert worth[item] == pytest.approx(max(worth.values()))
            return playlists

        def worth(self, item, relevance, history, before):
            def alike(items):
                return sum(self.in_tail[other] == self.in_tail[item] for other in items) / max(1, len(items))

            return (1 - self.weight) * relevance + self.weight * alike(history) * (1 - alike(before))

    settings = {"playlist.length": 5, "rerank.extra": 10}
    reranked = support.run(tmp_path / "xquad", settings, rounds=0, rerank=Checked())
    assert (
        reranked.long_tail_share[0]
        > support.run(tmp_path / "plain", {"playlist.length": 5}, rounds=0).long_tail_share[0]
    )


@pytest.mark.parametrize(
    "array",
    [
        lambda context: context.catalogue.artists,
        lambda context: context.exposure,
        lambda context: context.keys,
        lambda context: context.listeners,
        lambda context: context.seeds.values,
        lambda context: context.seeds.offsets,
    ],
)
def test_a_reranker_cannot_write_to_what_it_shares(tmp_path, array):
    class Writing:
        def rerank(self, pool, length, context):
            array(context)[0] = 1

    with pytest.raises(RecloopError, match="read-only"):
        support.run(tmp_path, rerank=Writing())


def test_what_a_plugin_may_write_to_is_its_own(tmp_path, finished):
    class Scribbling:
        def fit(self, log):
            log.matrix().data[:] = 0
            log.listeners[:] = 0

        def rerank(self, pool, length, context):
            playlists = pool[:, :length].copy()
            for array in (
                pool,
                context.scores,
                context.played(),
                *[context.history()] * (context.listeners is not None),
            ):
                array[:] = 0
            return playlists

    support.run(tmp_path / "scribbled", rerank=Scribbling())
    support.run(tmp_path / "plain")
    assert support.digest(tmp_path / "scribbled") == support.digest(tmp_path / "plain")


def test_two_objects_of_one_class_stay_two(tmp_path):
    def run(name, rounds):
        support.run(
            tmp_path / name, rounds=rounds, algorithm=(model := Watching()), rerank=(reranker := Watching())
        )
        return model, reranker

    model, reranker = run("whole", 6)
    assert [bool(seen) for seen in (model.queries, model.calls, reranker.queries, reranker.calls)] == [
        1,
        0,
        0,
        1,
    ]
    run("resumed", 3)
    with pytest.raises(InputError, match="Watching#2"):
        recloop.resume(tmp_path / "resumed", rounds=6, plugins=[Watching()])
    recloop.resume(tmp_path / "resumed", rounds=6, plugins=[Watching(), Watching()], quiet=True)
    assert support.digest(tmp_path / "resumed") == support.digest(tmp_path / "whole")


def test_options_for_an_object_are_refused(tmp_path):
    with pytest.raises(InputError, match="takes no options"):
        support.run(tmp_path, {"algorithm.options.at_least": 2}, algorithm=NextItem())


def test_options_arrive_and_are_logged_as_they_were_given(tmp_path):
    options = {"weights": {"last.fm": 2, "name": None, "": {}}, "a.b": [{"c.d": 1}], "name": "x"}
    (tmp_path / "mine.py").write_text(
        "from examples.next_item import NextItem\n"
        "def make(**options):\n"
        f"    assert options == {options!r}\n"
        "    options['weights'].clear()\n"
        "    return NextItem()\n"
    )
    support.run(
        tmp_path / "run", {"algorithm.options": options}, rounds=0, algorithm=f"{tmp_path}/mine.py:make"
    )
    assert RunFolder(tmp_path / "run").started.settings.algorithm.options == options
