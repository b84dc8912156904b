"""A run on Kafka has the digest and the metrics of the embedded one."""

import os
import signal
from collections import Counter
from contextlib import closing
from itertools import product

import pytest

import recloop
from recloop_streams.checkpoints import FolderCheckpoints
from tests.kafka.running import THOROUGH, Running, assert_as_embedded
from tests.support import run

pytestmark = pytest.mark.kafka

PAIRS = list(product(["paper", "released"], ["exposure", "consumption"]))
CASES = list(product(PAIRS, [1, 3])) if THOROUGH else list(zip(PAIRS, [1, 3, 3, 1], strict=True))

OPTIONS = [
    {
        "algorithm": "sr",
        "rerank": "artist-cap",
        "choice": "decay",
        "listening.adoption": 0.6,
        "listening.share": 0.3,
        "seeds.length": 3,
        "playlist.padding": "popular",
        "retraining.window": 2,
    },
    {
        "algorithm": "cagh",
        "rerank.name": "group",
        "rerank.attribute": "artist_id",
        "rerank.values": ["1", "2"],
        "choice": "cascade",
        "seeds.first": "most-played",
        "playlist.exclude_seed": True,
        "retraining.mode": "never",
    },
    {
        "algorithm": "tests.kafka.plugins:Neighbours",
        "rerank": "tests.kafka.plugins:LeastExposed",
        "choice": "tests.kafka.plugins:PacedChoice",
    },
]


@pytest.mark.parametrize(("pair", "replicas"), CASES, ids=str)
def test_protocols_and_rerankers(start, broker, pair, replicas):
    settings = dict(zip(["protocol", "rerank"], pair, strict=True))
    start(broker, settings, "--replicas", replicas).finish_as_embedded()


def test_runs_with_every_other_option_share_a_broker(start, broker):
    for running in [start(broker, settings) for settings in OPTIONS]:
        running.finish_as_embedded()


def test_a_neural_model_is_trained_once_a_night_and_survives_a_kill(start, broker):
    settings = {
        "algorithm": "gru4rec",
        "algorithm.units": 8,
        "algorithm.device": "cpu",
        "retraining.epochs": 100,
    }
    running = start(broker, settings, "--replicas", 2)
    running.advance(5)  # Round 3 is stored, so night 1 has begun.
    for pid in running.children("recommender"):
        os.kill(pid, signal.SIGKILL)
    assert {chunk.number for chunk in running.events("models")} == {0}
    running.finish_as_embedded()
    assert Counter(chunk.number for chunk in running.events("models")) == {0: 1, 1: 1, 2: 1}
    assert FolderCheckpoints(running.folder).latest(2)[0] == 2


def test_an_embedded_run_goes_on_with_services_from_elsewhere(broker, name, tmp_path):
    run(tmp_path / "run", {"rerank": "explore"}, rounds=4)
    with closing(Running(broker, name, tmp_path / "run")) as elsewhere:
        services = [elsewhere.service(s) for s in ("coordinator", "seeder", "recommender", "listener")]
        recloop.resume(tmp_path / "run", rounds=6, broker=broker.address, name=name, replicas=0, quiet=True)
        recloop.resume(tmp_path / "run", rounds=9, quiet=True)
        for service in services:
            service.terminate()
        assert [service.wait(10) for service in services] == [0] * 4
    assert_as_embedded(tmp_path / "run", {"rerank": "explore"}, 9)
