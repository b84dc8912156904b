"""Three brokers, of which one at a time is sick. No run here is resumed by hand."""

import asyncio
import random
import time
from functools import partial

import pytest

from recloop_streams.kafka import topics
from recloop_streams.kafka.connection import Broker
from tests.kafka.running import wait_until
from tests.kafka.test_faults import AGENTS, PACED, freeze, join_and_leave, kill

pytestmark = [pytest.mark.kafka, pytest.mark.thorough]


def without(node, running):
    """The run must go on while the broker is away."""
    node.kill()
    running.advance(3)
    node.start()


def frozen(node, running):
    with node.frozen():
        running.advance(6)


def strike(fault, running, chance):
    wait_until(running.broker.is_whole)
    fault(chance.choice(running.broker.nodes), running)


def restarted(node, running):
    node.kill()
    node.start()


def paused(node, running):
    """Too briefly for the cluster to give up on it."""
    with node.frozen():
        time.sleep(4)


OF_BROKERS = {f"a broker: {f.__name__}": partial(strike, f) for f in (without, frozen, restarted, paused)}
KILLS = {f"kill the {service}": partial(kill, service) for service in ["coordinator", *AGENTS, "archiver"]}
FAULTS = OF_BROKERS | KILLS | {"a replica joins and leaves": join_and_leave, "freeze a replica": freeze}


@pytest.mark.parametrize("node", range(3))
def test_a_broker_that_stays_frozen(start, cluster, pace, node):
    running = start(cluster, PACED, rounds=12)
    running.advance(2)
    with cluster.nodes[node].frozen():
        pace.unlink()
        running.finish_as_embedded()


def test_topics_get_a_copy_on_a_broker_that_is_away(cluster):
    def brokers():
        return cluster.administer(lambda admin: admin.describe_cluster())["brokers"]

    cluster.nodes[0].kill()
    wait_until(lambda: len(brokers()) == 2)
    asyncio.run(topics.create(Broker(cluster.address), "early"))
    described = wait_until(lambda: cluster.administer(lambda admin: admin.describe_topics()))
    assert {len(part["replicas"]) for topic in described for part in topic["partitions"]} == {3}


@pytest.mark.parametrize("moment", ["pending.json", "control/closed/run-0000.json"])
def test_the_only_broker_restarts_during_start_up(start, own_broker, moment):
    running = start(own_broker)
    wait_until(lambda: (running.folder / moment).exists() or running.steps() >= 0)
    restarted(own_broker, running)
    running.finish_as_embedded()


@pytest.mark.parametrize("seed", range(20))
def test_ten_random_faults_the_first_during_start_up(start, cluster, pace, seed):
    chance = random.Random(seed)
    settings = {
        "protocol": ["paper", "released", "fitted"][seed % 3],
        "rerank": ["exposure", "consumption"][seed % 2],
    }
    running = start(cluster, PACED | settings, "--replicas", 1 + seed // 2 % 2, rounds=150)
    time.sleep(chance.uniform(0, 8))
    for fault in [chance.choice(list(OF_BROKERS)), *chance.choices(list(FAULTS), k=9)]:
        began = time.monotonic()
        print(fault, end=": ", flush=True)
        FAULTS[fault](running, chance)
        running.advance(2)
        print(f"going again after {time.monotonic() - began:.1f} s")
        time.sleep(chance.uniform(0, 0.5))
    pace.unlink()
    running.finish_as_embedded()
