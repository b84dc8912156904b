"""A run on Kafka has the digest and the metrics of the embedded one."""

import os
import signal
from collections import Counter
from contextlib import closing
from itertools import product

import pytest

import recloop
from benchmarks.measuring import server
from recloop_streams.checkpoints import FolderCheckpoints
from tests.kafka.brokers import PROJECT
from tests.kafka.running import Running, assert_as_embedded, wait_until
from tests.support import COMMAND, TEST, TRAIN, digest, run

pytestmark = pytest.mark.kafka

# The tests of faults and of TLS run the other two pairs.
USUAL = [(("paper", "consumption"), 3), (("released", "exposure"), 1)]
CASES = [
    pytest.param(*case, marks=() if case in USUAL else pytest.mark.thorough)
    for case in product(product(["paper", "released"], ["exposure", "consumption"]), [1, 3])
]

OPTIONS = [
    {
        "protocol": "fitted",
        "releases.share": 0.3,
        "releases.until": 5,
        "rerank": {"name": "parity", "attribute": "artist_id", "values": ["1", "2"]},
    },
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
        "retraining.epochs": 400,  # Long enough for the kill to land in.
    }
    running = start(broker, settings, "--replicas", 2)
    running.advance(5)  # Round 3 is stored, so night 1 has begun.
    for pid in running.children("recommender"):
        os.kill(pid, signal.SIGKILL)
    assert {chunk.number for chunk in running.events("models")} == {0}
    running.finish_as_embedded()
    assert Counter(chunk.number for chunk in running.events("models")) == {0: 1, 1: 1, 2: 1}
    assert FolderCheckpoints(running.folder).latest(2)[0] == 2


def test_services_from_elsewhere_carry_on_a_run_and_recover_lost_requests(broker, name, tmp_path):
    folder = tmp_path / "run"
    run(folder, {"rerank": "explore"}, rounds=4)
    recloop.replay(folder, to_kafka=broker.address, name=name, quiet=True)
    with closing(Running(broker, name, folder)) as elsewhere:
        services = [elsewhere.service(service) for service in ("coordinator", "recommender", "listener")]
        elsewhere.resume(*elsewhere.where, "--no-services", "--rounds", 6)
        wait_until(lambda: sum(event.name == "opened" for event in elsewhere.events("control")) == 3)
        elsewhere.lose_requests("seeder", "control")
        services.append(elsewhere.service("seeder"))
        assert elsewhere.end()[0] == 0
        assert sum(event.series == ("opened", "round", 5) for event in elsewhere.events("control")) == 6
        recloop.resume(folder, rounds=9, quiet=True)
        for service in services:
            service.terminate()
        assert [service.wait(10) for service in services] == [0] * 4
    assert_as_embedded(folder, {"rerank": "explore"}, 9)


@pytest.mark.thorough
def test_a_remote_recommender_is_shared_by_the_replicas(start, broker, tmp_path):
    run(tmp_path / "served", rounds=0)
    with server(*COMMAND, "serve", tmp_path / "served") as address:
        running = start(broker, {"algorithm": f"http://{address}"}, "--replicas", 3)
        status, said = running.end()
    assert status == 0, said
    assert_as_embedded(running.folder, {})


@pytest.mark.thorough
def test_a_study(broker, tmp_path):
    file, out = tmp_path / "study.toml", tmp_path / "study"
    file.write_text('seeds = 1\nrounds = 3\nsettings.rerank = "exposure"')
    recloop.study(file, out, data=TRAIN, test=TEST, broker=broker.address, quiet=True)
    run(tmp_path / "alone", rounds=3, rerank="exposure")
    assert (out / "runs/default-seed0/kafka.json").is_file()
    assert digest(out / "runs/default-seed0") == digest(tmp_path / "alone")


def test_plugins_that_read_history_and_an_edit_in_between(broker, start, tmp_path):
    code = (PROJECT / "examples/xquad.py").read_text()
    (source := tmp_path / "mine.py").write_text(code)
    running = start(broker, {"rerank": f"{source}:XQuad", "choice": "tests.kafka.plugins:Unheard"}, rounds=4)
    assert running.end()[0] == 0
    source.write_text(code.replace("weight=0.5", "weight=0.9"))
    running.resume("--rounds=5")
    status, said = running.end()
    assert (status, "changed: mine.py" in said) == (2, True)
    running.resume("--redo")
    running.finish_as_embedded()
