"""Items that are held back, and released during the run."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recloop
from recloop_recommenders.algorithms.neural.trainer import Trainer
from recloop_schemas.settings.algorithms import AlgorithmSettings
from tests import support

TOO_EARLY = """
select count(*) as n from (
    select round, item_id from seeds union all select round, item_id from recommendations
    union all select round, item_id from listens union all select 2 * iteration, item_id from probes
    union all select 2 * iteration, seed_item_id from probes
    union all select 2 * iteration, item_id from answers
    union all select 2 * iteration, item_id from exposure
    union all select 0, item_id from history where split = 'test'
) join items using (item_id) where round < release_round
"""


class Everything:
    """Scores the whole catalogue, the latest first, and remembers the real plays that it was shown."""

    def __init__(self):
        self.seen = set()

    def fit(self, log):
        self.order, self.held_back = (
            np.argsort(-log.catalogue.rounds, kind="stable"),
            set(np.flatnonzero(log.catalogue.rounds)),
        )
        self.seen |= set(log.parts[0].values.tolist())

    def recommend(self, queries, length):
        return np.tile(self.order[:length], (len(queries), 1))

    def rerank(self, pool, length, context):
        self.seen |= set(context.history().ravel().tolist())
        return np.tile(self.order[:length], (len(pool), 1))


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", AlgorithmSettings.names())
@settings(max_examples=2)
@given(
    st.sampled_from([0.3, 0.6]),
    st.sampled_from(["fitted", "paper", "released"]),
    st.sampled_from(["explore", "none", "calibrated"]),
    st.integers(0, 99),
)
def test_no_item_appears_before_its_release(tmp_path_factory, algorithm, share, protocol, rerank, seed):
    run = tmp_path_factory.mktemp("run")
    small = (
        {"algorithm.epochs": 1, "algorithm.units": 8} if algorithm in ("gru4rec", "narm", "sasrec") else {}
    )
    others = {
        "releases.share": share,
        "retraining.every": 2,
        "listening.adoption": 0.7,
        "playlist.padding": "random",
    }
    metrics = support.run(
        run, small | others, rounds=4, algorithm=algorithm, protocol=protocol, rerank=rerank, seed=seed
    )
    assert recloop.sql(run, TOO_EARLY).n[0] == 0
    assert metrics.fill_rate.min() == 1
    assert metrics.new_share[0] == 0


def test_real_plays_of_held_back_items_reach_no_model_and_a_model_cannot_offer_them_early(tmp_path):
    model, reranker = Everything(), Everything()
    metrics = support.run(
        tmp_path / "a", {"releases.share": 0.5, "retraining.every": 2}, rounds=4, algorithm=model
    )
    support.run(tmp_path / "b", {"releases.share": 0.5, "retraining.every": 2}, rounds=4, rerank=reranker)
    assert model.seen
    assert not (model.seen | reranker.seen) & model.held_back
    assert [recloop.sql(tmp_path / run, TOO_EARLY).n[0] for run in "ab"] == [0, 0]
    assert (metrics.fill_rate.tolist(), metrics.new_share.iloc[-1]) == ([1, 1, 1], 1)


@pytest.mark.parametrize("softmax", ["sampled", "full"])
def test_a_neural_model_never_ranks_against_an_item_before_its_release(tmp_path, monkeypatch, softmax):
    moved, run = [], Trainer.run

    def watched(trainer, epochs):
        before = trainer._weights.items.clone()
        yield from run(trainer, epochs)
        moved.append((trainer._weights.items - before).abs().amax(1).numpy() > 1e-9)

    monkeypatch.setattr(Trainer, "run", watched)
    support.run(
        tmp_path,
        {"releases.share": 0.5, "algorithm": {"name": "narm", "epochs": 1, "softmax": softmax}},
        rounds=0,
    )
    assert np.array_equal(moved[0], recloop.sql(tmp_path, "from items").release_round == 0)


def test_items_are_released_in_the_order_of_their_first_plays_and_measured_plainly(tmp_path):
    support.run(tmp_path, {"releases.share": 0.25, "protocol": "fitted"})
    items = recloop.sql(tmp_path, "from items").set_index("item_id")
    in_order = items.release_round[support.TRAIN.groupby("ItemId").Time.min().sort_values().index.astype(str)]
    assert in_order.is_monotonic_increasing
    assert (set(in_order), (in_order > 0).sum()) == ({0, 2, 3, 4, 5, 6}, round(len(items) / 4))

    new = items.release_round[lambda rounds: rounds.between(1, 3)]
    shown, listens, probes = (
        recloop.sql(tmp_path, f"from {view}")
        for view in (
            "recommendations where round <= 3",
            "listens where round <= 3",
            "probes where iteration = 1",
        )
    )
    first = shown.groupby("item_id")["round"].min().reindex(new.index)
    found = recloop.sql(
        tmp_path, "from metrics join listen_metrics using (iteration) where iteration = 1"
    ).iloc[0]
    assert found[
        ["new_share", "listen_new_share", "new_reached", "new_wait", "uptake"]
    ].tolist() == pytest.approx(
        [
            probes.item_id.isin(new.index).mean(),
            listens.item_id.isin(new.index).mean(),
            first.notna().mean(),
            (first.fillna(4) - new).mean(),
            (listens.source == "recommended").sum() / len(shown),
        ]
    )


@pytest.mark.parametrize("rule", [{"releases.since": 2021}, {"releases.share": 0.02}])
def test_dates_can_come_from_the_item_table(tmp_path, rule):
    table = pd.DataFrame({"ItemId": [5, 6, 7, 8], "out": ["2022-03-01", "2021", "2020-12-31T10:00:00", None]})
    support.run(tmp_path, rule | {"releases.attribute": "out"}, items=table, rounds=3)
    new = recloop.sql(tmp_path, "select item_id, release_round from items where release_round > 0")
    assert new.values.tolist() == [["5", 3], ["6", 2]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"share": 0.001}, "hold back 0 of"),
        ({"since": 2020}, "needs dates"),
        ({"attribute": "out"}, "say which items"),
        ({"share": 0.1, "attribute": "out"}, "no item has the attribute"),
        ({"share": 0.1, "attribute": "artist_id"}, "is not a year"),
    ],
)
def test_refusals(tmp_path, settings, message):
    with pytest.raises(recloop.InputError, match=message):
        support.run(tmp_path / "run", {"releases": settings})
    assert not (tmp_path / "run").exists()


def test_the_generator_makes_returning_users_and_plays_nothing_before_its_release(tmp_path):
    log = recloop.generate(sessions=2000, releases=0.2, item_table=tmp_path / "items.tsv")
    out = pd.to_datetime(pd.read_csv(tmp_path / "items.tsv", sep="\t").set_index("ItemId").released)
    assert (pd.to_datetime(log.Time, unit="s").values >= out[log.ItemId].values).all()
    assert (out >= "2020").mean() == pytest.approx(0.2, abs=0.01)
    sessions = log.drop_duplicates(["SessionId", "ItemId"])
    others = np.random.default_rng(0).permutation(log.groupby("SessionId").UserId.first())
    returns = [
        each.duplicated(["UserId", "ItemId"]).mean()
        for each in (sessions, sessions.assign(UserId=others[sessions.SessionId - 1]))
    ]
    assert returns[0] > 1.3 * returns[1]
