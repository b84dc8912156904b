"""Seeded faults in mid-run change neither the digest nor the metrics."""

import os
import random
import signal
import time
from collections import Counter
from functools import partial

import pytest

import recloop
from tests.kafka.running import wait_until

pytestmark = pytest.mark.kafka

AGENTS = ["seeder", "recommender", "listener"]
PACED = {"choice": "tests.kafka.plugins:PacedChoice", "block_size": 16}


def kill(service, running, chance):
    os.kill(chance.choice(wait_until(lambda: running.children(service))), signal.SIGKILL)


def join_and_leave(running, chance):
    service = chance.choice(AGENTS)
    guest = running.service(service)
    members = running.members(service)
    wait_until(lambda: running.members(service) - members)
    running.advance()
    time.sleep(chance.uniform(0, 0.5))
    guest.terminate()
    assert guest.wait(10) == 0


def restart_broker(running, chance):
    running.broker.kill()
    running.broker.start()


def freeze(running, chance):
    """For longer than the group waits, so that the replica wakes up evicted."""
    pid = chance.choice(wait_until(lambda: running.children(chance.choice(AGENTS))))
    os.kill(pid, signal.SIGSTOP)
    time.sleep(8)
    os.kill(pid, signal.SIGCONT)


def kill_command(running, chance):
    running.process.kill()
    running.end()  # Its stderr closes only when the services have followed it.
    running.resume()


FAULTS = {f"kill the {service}": partial(kill, service) for service in ["coordinator", *AGENTS, "archiver"]}
FAULTS |= {"a replica joins and leaves": join_and_leave, "restart the broker": restart_broker}
RARER = {"freeze a replica": freeze, "kill the command and resume": kill_command}


def disturb(running, faults, chance, pace):
    running.advance()
    with running.echo():
        for fault in faults:
            time.sleep(chance.uniform(0, 0.5))
            assert recloop.status(running.folder).state[0] == "running"
            began = time.monotonic()
            (FAULTS | RARER)[fault](running, chance)
            running.advance(2)
            print(f"{fault}: going again after {time.monotonic() - began:.1f} s")
        pace.unlink()
        running.finish_as_embedded()
    copies = Counter(event.identity for event in running.events("listens"))
    assert min(count for (series, _), count in copies.items() if series.number < 5) >= 2


def test_each_fault_once_with_every_event_sent_twice(start, own_broker, pace):
    chance = random.Random(0)
    running = start(own_broker, PACED | {"rerank": "exposure"}, rounds=60)
    disturb(running, chance.sample(list(FAULTS), len(FAULTS)), chance, pace)


@pytest.mark.thorough
def test_a_killed_command_leaves_no_process_and_resumes(start, broker, pace):
    running = start(broker, PACED | {"protocol": "released"})
    running.advance(3)
    kill_command(running, None)
    pace.unlink()
    running.finish_as_embedded()


@pytest.mark.parametrize("seed", range(1, 6))
@pytest.mark.thorough
def test_ten_random_faults(start, own_broker, pace, seed):
    chance = random.Random(seed)
    settings = {
        "protocol": ["paper", "released"][seed % 2],
        "rerank": ["exposure", "consumption"][seed // 2 % 2],
    }
    running = start(own_broker, PACED | settings, "--replicas", 1 + seed % 3, rounds=99)
    disturb(running, chance.choices(list(FAULTS | RARER), k=10), chance, pace)
