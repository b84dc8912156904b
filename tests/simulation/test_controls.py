import pytest

import recloop
from tests import support

LISTENS = "select * from listens order by round, listener_id, position"


def test_at_adoption_zero_the_recommender_has_no_influence(tmp_path):
    for algorithm in ("sknn", "cagh", "random"):
        support.run(tmp_path / algorithm, {"listening.adoption": 0}, algorithm=algorithm)
    first, *others = (recloop.sql(folder, LISTENS) for folder in tmp_path.iterdir())
    assert len(first) == 6 * 90 * 10
    assert set(first.source) == {"organic"}
    assert all(first.equals(other) for other in others)


@pytest.mark.parametrize("algorithm", ["sknn", "random"])
def test_a_frozen_model_gives_the_same_probe_at_every_iteration(tmp_path, algorithm):
    metrics = support.run(tmp_path, {"retraining.mode": "never"}, algorithm=algorithm)
    columns = ["gini", "coverage", "popularity", "popularity_rel", "fill_rate", "f1"]
    assert len(metrics) == 3
    assert len(metrics[columns].drop_duplicates()) == 1


def test_adoption_and_the_organic_mix_are_the_stated_shares(tmp_path):
    support.run(
        tmp_path, {"listening.adoption": 0.3, "listening.organic_own": 1}, rounds=12, algorithm="random"
    )
    own = "(listener_id, item_id) in (select session_id, item_id from history)"
    listens = recloop.sql(tmp_path, f"select source, {own} as own from listens")
    assert (listens.source == "recommended").mean() == pytest.approx(0.3, abs=0.015)
    assert listens.own[listens.source == "organic"].all()


def test_runs_that_differ_in_algorithm_share_their_seeds(tmp_path, finished):
    support.run(tmp_path, algorithm="popular")
    seeds = "select * from seeds order by round, listener_id"
    assert recloop.sql(tmp_path, seeds).equals(recloop.sql(finished, seeds))


def test_a_seed_with_two_neighbours_gets_a_short_playlist(tmp_path):
    log = support.TRAIN.head(4).assign(SessionId=[1, 1, 2, 2], ItemId=["a", "b", "a", "b"])
    metrics = recloop.run(log, tmp_path, rounds=3, settings={"data.test_share": 0}, quiet=True)
    assert metrics.fill_rate.tolist() == pytest.approx([2 / 30] * 2)
    assert metrics.f1.isna().all()
