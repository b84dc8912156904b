import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recloop.configure import configure
from recloop.tuning.accuracy import next_item_accuracy
from recloop_recommenders import evaluation, query_cache
from recloop_recommenders.context import Past
from recloop_recommenders.contract import catalogue_of
from recloop_recommenders.draws import mix, tie_seeds
from recloop_recommenders.pipeline import Pipeline
from recloop_recommenders.protocol import Queries, Ranking, TrainingLog
from recloop_recommenders.query_cache import QueryCache
from recloop_recommenders.registry import build_recommender
from recloop_schemas.data.arrays import Ragged
from recloop_schemas.data.dataset import Catalogue
from tests.reference import chance, models
from tests.reference.simulation import gini

ITEMS = 24
ARTISTS = [None if item % 7 == 0 else f"a{item % 5}" for item in range(ITEMS)]
CATALOGUE = Catalogue(catalogue_of(ITEMS).table.set_column(1, "artist_id", pa.array(ARTISTS)))

sessions = st.lists(st.lists(st.integers(0, ITEMS - 1), min_size=1, max_size=12), min_size=1, max_size=25)
OPTIONS = {
    "sknn": {
        "k": st.integers(1, 8),
        "m": st.integers(1, 12),
        "similarity": st.sampled_from(["jaccard", "cosine"]),
    },
    "cagh": {"own_artist": st.booleans()},
    "sr": {"steps": st.integers(1, 10), "weighting": st.sampled_from(["inverse", "inverse-square"])},
    "popular": {},
}


def fitted(algorithm, log, catalogue=CATALOGUE):
    model = build_recommender(configure(None, {"algorithm": algorithm}).settings)
    model.fit(TrainingLog(catalogue, [Ragged.of(log)]))
    return model


def ask(model, queries, length):
    queries = Ragged.of(queries)
    return Ragged.from_padded(model.recommend(Queries(queries, tie_seeds(0, queries)), length).items).tolist()


def test_the_hash_is_splitmix64():
    assert [mix(1234567, n) for n in range(2)] == [6457827717110365317, 3203168211198807973]


@pytest.mark.parametrize("name", OPTIONS)
@given(data=st.data(), real=sessions, night=sessions, queries=sessions, length=st.integers(1, 30))
def test_playlists_follow_the_formulas(name, data, real, night, queries, length):
    options = data.draw(st.fixed_dictionaries(OPTIONS[name]))
    kept = data.draw(st.sampled_from([len(real), len(real) // 2]))
    model = fitted({"name": name, **options}, real)
    model.update(TrainingLog(CATALOGUE, [Ragged.of(real[:kept]), Ragged.of(night)], 1, kept))
    scores = getattr(models, name)(real[:kept] + night, ARTISTS, **options)
    queries += [query[:1] for query in queries]
    assert ask(model, queries, length) == [
        chance.best(scores(query), chance.key(0, chance.TIES, 0, *query), length) for query in queries
    ]
    asked, one = Ragged.of(queries), models.fixed(1) if name in ("sknn", "cagh") else 1
    ranking = model.recommend(Queries(asked, tie_seeds(0, asked), scored=True), length)
    for query, items, found in zip(queries, *ranking, strict=True):
        expected = scores(query)
        assert found[items >= 0] == pytest.approx([float(expected[item] / one) for item in items[items >= 0]])


@pytest.mark.parametrize(("k", "m"), [(5, 9), (50, 300), (400, 5000)])
def test_sknn_on_candidates_far_apart_and_on_sessions_of_hundreds_of_items(k, m):
    rng = np.random.default_rng(k)
    real = [[0]] * 150_000
    for at in rng.integers(len(real), size=1500):
        real[at] = (rng.geometric(0.1, rng.integers(1, 9)) % 400).tolist()
    night = [rng.permutation(400)[:300].tolist(), [3, 399]]
    model = fitted({"name": "sknn", "k": k, "m": m}, real, catalogue_of(400))
    model.update(TrainingLog(catalogue_of(400), [Ragged.of(real), Ragged.of(night)], 1, len(real)))
    scores = models.sknn(real + night, None, k, m)
    queries = [[399], [0, 1], [1, 2, 3], [30, 40, 399], list(range(1, 200))]
    assert ask(model, queries, 30) == [
        chance.best(scores(query), chance.key(0, chance.TIES, 0, *query), 30) for query in queries
    ]


def test_sknn_by_hand():
    # For the query [0], the sessions vote with 1/2, 1/3 and 1/4: item 2 gets 7/12 and item 1 gets 1/2.
    (playlist,) = ask(fitted("sknn", [[0, 1], [0, 2, 3], [0, 2, 4, 5], [1, 6]]), [[0]], 4)
    assert playlist == [0, 2, 1, 3]


def test_among_equally_similar_neighbours_the_later_session_wins():
    assert ask(fitted({"name": "sknn", "k": 1}, [[0, 1], [0, 2], [0, 3, 4]]), [[0]], 5)[0] in ([0, 2], [2, 0])


@pytest.mark.parametrize("name", ["popular", "cagh", "sknn", "random"])
def test_equal_scores_show_no_concentration(name):
    model = fitted(name, [list(range(100))], catalogue_of(100, per_artist=100))
    playlists = ask(model, [[a, b] for a in range(100) for b in range(50)], 30)
    assert gini(np.bincount(np.ravel(playlists), minlength=100).tolist()) < 0.02


class Echo:
    """Answers with a number that spells the query."""

    def __init__(self):
        self.asked = []

    @staticmethod
    def answers(queries):
        return [int("".join(map(str, query))) for query in queries]

    def recommend(self, queries, length):
        self.asked += queries.sessions.tolist()
        items = np.array(self.answers(queries.sessions.tolist()), np.int32)[:, None]
        return Ranking(items, items / 2)


def ask_through(cache, queries):
    ranking = cache.recommend(Queries(Ragged.of(queries), np.zeros(len(queries), np.uint64), scored=True), 1)
    assert ranking.items.ravel().tolist() == (2 * ranking.scores).ravel().tolist() == Echo.answers(queries)


@given(st.lists(st.lists(st.lists(st.integers(1, 2), min_size=1, max_size=7), min_size=1), max_size=6))
def test_each_distinct_short_query_is_asked_once(batches):
    cache = QueryCache(model := Echo(), ITEMS, 0)
    for queries in batches:
        ask_through(cache, queries)
    every = [tuple(query) for queries in batches for query in queries]
    expected = [*{query for query in every if len(query) <= 5}, *(query for query in every if len(query) > 5)]
    assert sorted(map(tuple, model.asked)) == sorted(expected)


def test_a_full_cache_keeps_no_more(monkeypatch):
    monkeypatch.setattr(query_cache, "MOST_SLOTS_KEPT", 1)
    cache = QueryCache(model := Echo(), ITEMS, 0)
    for queries in [[1, 2], [2, 1]], [[3, 4]], [[3, 4]]:
        ask_through(cache, queries)
    assert model.asked == [[1, 2], [2, 1], [3, 4], [3, 4]]


def test_next_item_accuracy_by_hand(monkeypatch):
    monkeypatch.setattr(evaluation, "BATCH_ITEMS", 2)
    model = fitted("popular", [[0, 0, 0, 1, 1, 2]])
    # The four next items rank first, second, nowhere and third.
    hit_rate, mrr, _ = next_item_accuracy(
        Pipeline(model), Past(CATALOGUE, Ragged.of([])), Ragged.of([[5, 0, 1, 9], [0, 2]])
    )
    assert (hit_rate, mrr) == pytest.approx((3 / 4, (1 + 1 / 2 + 1 / 3) / 4))
