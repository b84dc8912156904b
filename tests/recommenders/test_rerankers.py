import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import rel_entr

from recloop.configure import configure
from recloop_recommenders.context import Past, RerankContext
from recloop_recommenders.contract import catalogue_of
from recloop_recommenders.draws import Purpose, listener_keys
from recloop_recommenders.playlist_ops import demote
from recloop_recommenders.protocol import TrainingLog
from recloop_recommenders.registry import build_reranker
from recloop_recommenders.rerankers.calibrated import CalibratedReranker
from recloop_schemas.data.arrays import Ragged
from recloop_schemas.settings.rerankers import CalibratedSettings


def rerank(
    settings, pool, length, *, rows=1, items=20, exposure=(), played=(), seed=(0,), exclude_seed=False
):
    counts = np.bincount(np.array(exposure, int), minlength=items).astype(np.int32)
    keys = listener_keys(0, Purpose.PLAYLIST, 1, np.arange(rows, dtype=np.int32))
    history = np.tile(np.array(played, np.int32), (rows, 1))
    past = Past(catalogue_of(items), Ragged.of([seed] * rows), 1, Ragged.from_padded(history).spans, counts)
    context = RerankContext(past, past.real, keys, np.arange(rows, dtype=np.int32), exclude_seed, None)
    reranker = build_reranker(configure(None, {"rerank": settings}).settings)
    return Ragged.from_padded(
        reranker.rerank(np.tile(np.array(pool, np.int32), (rows, 1)), length, context)
    ).tolist()


@given(st.lists(st.sampled_from([0, 1, 2.5, 10, -3, np.inf]), min_size=1, max_size=20), st.integers(1, 25))
def test_demoting_is_a_stable_sort(penalties, length):
    kept = [at for at, penalty in enumerate(penalties) if penalty < np.inf]
    playlists = demote(np.arange(len(penalties), dtype=np.int32)[None], np.array([penalties], float), length)
    assert Ragged.from_padded(playlists).tolist() == [
        sorted(kept, key=lambda at: at + penalties[at])[:length]
    ]


def test_exposure_by_hand():
    # Shown twice, item 0 moves down 10 ln 2 = 6.9 places. Shown once, item 1 stays.
    assert rerank("exposure", range(10), 8, exposure=[0, 0, 1]) == [[1, 2, 3, 4, 5, 6, 0, 7]]


def test_consumption_by_hand():
    assert rerank("consumption", range(14), 12, played=[0, 1, 1, -1]) == [[*range(2, 10), 0, 10, 11, 12]]


def test_the_artist_cap_is_never_exceeded_even_if_the_playlist_stays_short():
    assert rerank("artist-cap", [0, 1, 2, 4, 3, 5, 6, -1], 6) == [[0, 1, 4, 5]]


def test_a_negative_group_penalty_moves_the_group_up():
    group = {"name": "group", "attribute": "artist_id", "values": "a1", "weight": -2.5}
    assert rerank(group, [0, 1, 2, 3, 4], 5) == [[0, 1, 4, 2, 3]]


def test_exploration_takes_its_share_of_slots_uniformly():
    playlists = np.array(rerank({"name": "explore", "rate": 0.2}, range(10), 10, rows=20_000, items=5000))
    explored = playlists >= 10
    assert explored.mean(axis=0) == pytest.approx([0.2] * 10, abs=0.012)
    assert playlists[explored].mean() == pytest.approx(2505, rel=0.01)
    assert np.mean([(np.diff(row[row < 10]) == 1).all() for row in playlists]) > 0.99


def test_exploration_respects_an_excluded_seed_and_a_small_catalogue():
    playlists = rerank(
        {"name": "explore", "rate": 1}, [1, -1], 9, rows=50, items=4, seed=(0, 0), exclude_seed=True
    )
    assert {tuple(sorted(playlist)) for playlist in playlists} == {(1, 2, 3)}


@given(st.integers(0, 999), st.sampled_from([0, 0.3, 0.9, 1]), st.sampled_from([None, "artist_id"]))
def test_calibrated_is_stecks_greedy_search(seed, weight, attribute):
    random, catalogue = np.random.default_rng(seed), catalogue_of(24)
    real = Ragged.of(random.geometric(0.15, (6, 9)).clip(max=23).tolist())
    pool, scores = np.int32([random.permutation(24)[:12]]), -np.sort(random.random((1, 12)))
    reranker = CalibratedReranker(CalibratedSettings(weight=weight, attribute=attribute))
    reranker.fit(TrainingLog(catalogue, [real]))
    context = RerankContext(
        Past(catalogue, real), Ragged.of([[0]]), np.uint64([0]), np.int32([2]), False, lambda: scores
    )

    plays = np.bincount(real.values, minlength=24)
    above = [plays[plays > count].sum() / plays.sum() for count in plays]
    category = [
        item // 4 if attribute else int(above[item] >= 0.2) + int(above[item] >= 0.8) for item in range(24)
    ]
    worth = dict(zip(pool[0], (scores[0] - scores.min()) / np.ptp(scores), strict=True))

    def value(playlist):
        p, q = (
            np.bincount([category[item] for item in items], minlength=6) / len(items)
            for items in (real[2], playlist)
        )
        return round(
            (1 - weight) * sum(map(worth.get, playlist)) - weight * rel_entr(p, 0.99 * q + 0.01 * p).sum(), 10
        )

    expected = []
    for _ in range(7):
        expected.append(
            max((item for item in pool[0] if item not in expected), key=lambda item: value([*expected, item]))
        )
    assert reranker.rerank(pool, 7, context).tolist() == [expected]
