"""A run equals the plain implementation, event by event and metric by metric."""

import pytest

from recloop_analytics.database import Database, Member
from recloop_analytics.snapshot import Snapshot
from recloop_streams.folder import RunFolder
from tests import support
from tests.reference.simulation import Simulation

COLUMNS = {
    "seeds": "round, listener_id, position, item_id",
    "recommendations": "round, listener_id, rank, item_id",
    "listens": "round, listener_id, position, item_id, source",
    "probes": "iteration, listener_id, seed_item_id, rank, item_id",
    "answers": "iteration, session_id, prefix_length, rank, item_id",
}


def assert_same(folder, settings, rounds=7):
    metrics = support.run(folder, settings, rounds)
    run = RunFolder(folder)
    parameters = run.started.taste and run.started.taste.parameters.model_dump()
    expected = Simulation(
        support.TRAIN, support.TEST, settings, parameters, run.dataset.catalogue.rounds.tolist()
    ).run(rounds)
    with Database([Member(Snapshot.of(RunFolder(folder)))]) as database:
        for view, columns in COLUMNS.items():
            rows = zip(*database.table(f"select {columns} from {view}").to_pydict().values(), strict=True)
            assert sorted(rows) == sorted(expected.views[view]), view
    for row, reference in zip(metrics.to_dict("records"), expected.metrics, strict=True):
        assert row["ranking_kept"] == pytest.approx(reference.pop("ranking_kept"))  # logged as float32
        assert {name: row[name] for name in reference} == pytest.approx(reference, rel=1e-12, abs=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["paper", "released"])
@pytest.mark.parametrize("rerank", ["none", "exposure", "consumption"])
@pytest.mark.parametrize("algorithm", ["sknn", "cagh", "sr", "popular", "random"])
def test_every_algorithm_and_reranker(tmp_path, algorithm, rerank, protocol):
    assert_same(
        tmp_path, {"algorithm.name": algorithm, "rerank.name": rerank, "protocol": protocol, "seed": 3}
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"algorithm.k": 3, "algorithm.m": 7, "accuracy.queries": "prefixes"},
        {"algorithm.k": 4, "algorithm.m": 9, "algorithm.similarity": "cosine", "seeds.length": 3},
        {
            "algorithm.name": "cagh",
            "algorithm.own_artist": False,
            "seeds.length": 2,
            "seeds.first": "catalogue",
        },
        {"algorithm.name": "sr", "algorithm.steps": 2, "algorithm.weighting": "inverse-square"},
        {"listening.share": 0.2, "rerank.name": "exposure"},
        {"listening.share": 0.01, "protocol": "released", "rerank.name": "consumption"},
        {"listening.share": 0.4, "protocol": "released", "probe.seeds": "first", "seeds.length": 2},
        {"seeds.first": "most-played", "seeds.length": 2, "probe.seeds": "last-played"},
        {"seeds.later": "last-played", "accuracy.sessions": 5, "accuracy.recall": "plays"},
        {"playlist.exclude_seed": True, "algorithm.k": 1, "protocol": "released"},
        {"playlist.exclude_seed": True, "playlist.padding": "popular", "algorithm.k": 2, "seeds.length": 2},
        {"playlist.padding": "random", "algorithm.k": 2, "rerank.name": "exposure"},
        {"playlist.length": 12, "listening.listens": 20, "retraining.every": 2},
        {"retraining.mode": "never", "rerank.name": "consumption"},
        {"retraining.window": 4, "retraining.every": 2},
        {"retraining.window": 2, "retraining.real": False, "algorithm.name": "cagh", "listening.share": 0.3},
        {"retraining.real": False, "retraining.every": 2, "algorithm.name": "sr"},
        {"retraining.window": 2, "protocol": "released", "listening.share": 0.5},
        {"listening.adoption": 0.6, "listening.organic_own": 0.3, "algorithm.k": 1},
        {"listening.feedback": False, "listening.adoption": 0.7, "algorithm.k": 1},
        {"rerank.name": "artist-cap"},
        {"rerank.name": "group", "rerank.attribute": "artist_id", "rerank.values": ["1", "2", "7"]},
    ],
    ids=str,
)
def test_every_setting(tmp_path, settings):
    assert_same(tmp_path, settings)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"protocol": "fitted", "rerank.name": "consumption"},
        {
            "protocol": "fitted",
            "taste.memory": 12,
            "taste.succession": 0.5,
            "taste.recency": 0.7,
            "seeds.length": 2,
            "releases.share": 0.3,
        },
        {
            "protocol": "fitted",
            "taste.follows": False,
            "listening.adoption": 0.7,
            "choice.sensitivity": 0,
            "listening.share": 0.5,
        },
        {"protocol": "fitted", "listening.feedback": False, "listening.history": "listener"},
        {"taste.name": "chain", "listening.adoption": 0.5, "algorithm.k": 1},
        {"releases.share": 0.6, "listening.adoption": 0.5, "playlist.padding": "random", "algorithm.k": 2},
        {
            "releases.share": 0.4,
            "protocol": "released",
            "algorithm.name": "random",
            "rerank.name": "exposure",
        },
        {"rerank.name": "parity", "rerank.attribute": "artist_id", "rerank.values": ["1", "2", "7"]},
    ],
    ids=str,
)
def test_taste_releases_and_parity(tmp_path, settings):
    assert_same(tmp_path, settings, rounds=4)
