import os
import secrets
from contextlib import ExitStack, closing
from functools import partial

import pytest

from tests.kafka.brokers import Cluster, ContainerBroker, GivenBroker, SecureBroker, docker_answers
from tests.kafka.running import Running, skip, wait_until
from tests.support import TEST, TRAIN
from tools.broker import lacking


def pytest_collection_modifyitems(config, items):
    if not os.environ.get("RECLOOP_TEST_THOROUGH"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("thorough")])
        items[:] = [item for item in items if not item.get_closest_marker("thorough")]


@pytest.fixture(scope="session")
def java():
    if missing := lacking():
        skip(f"this needs a local broker, and that needs {missing}")


@pytest.fixture(scope="session")
def local_broker(java, tmp_path_factory):
    with closing(SecureBroker(tmp_path_factory.mktemp("broker")).start()) as broker:
        yield broker


@pytest.fixture
def cluster(java, tmp_path):
    with closing(Cluster(tmp_path / "cluster")) as cluster:
        for node in cluster.nodes:
            node.wait()
        wait_until(cluster.is_whole)
        yield cluster


@pytest.fixture(scope="session")
def broker(request):
    if docker_answers():
        with closing(ContainerBroker()) as container:
            yield container
    elif address := os.environ.get("RECLOOP_TEST_BROKER"):
        yield GivenBroker(address)
    else:
        yield request.getfixturevalue("local_broker")


@pytest.fixture(scope="session")
def own_broker(request, broker):
    """One that a test may kill."""
    return broker if hasattr(broker, "kill") else request.getfixturevalue("local_broker")


@pytest.fixture
def name():
    return f"test-{secrets.token_hex(4)}"


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """The arguments that give a command the data of `tests.support.run`."""
    folder = tmp_path_factory.mktemp("data")
    TRAIN.to_csv(folder / "train.csv", index=False)
    TEST.to_csv(folder / "test.csv", index=False)
    return [folder / "train.csv", "--test", folder / "test.csv"]


@pytest.fixture
def start(data, tmp_path):
    """Starts `recloop run` on a broker. No process outlives the test."""

    def start(stack, broker, settings=None, *arguments, rounds=6):
        name = f"test-{secrets.token_hex(4)}"
        running = stack.enter_context(closing(Running(broker, name, tmp_path / name)))
        running.run(data, settings or {}, rounds, *arguments)
        return running

    with ExitStack() as stack:
        yield partial(start, stack)


@pytest.fixture
def pace(tmp_path, monkeypatch):
    """While this file exists, the plug-ins of `tests.kafka.plugins` misbehave."""
    file = tmp_path / "pace"
    file.touch()
    monkeypatch.setenv("RECLOOP_TEST_PACE", str(file))
    return file
