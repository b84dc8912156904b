"""Brokers as administrators set them up, and what they do to a run's topics."""

import asyncio
from contextlib import closing

import pytest

import recloop
from recloop_streams.kafka import topics
from recloop_streams.kafka.connection import Broker
from tests.kafka.brokers import PASSWORD, LocalBroker, SecureBroker
from tests.kafka.running import assert_as_embedded
from tests.support import run

pytestmark = pytest.mark.kafka

PACED = {"choice": "tests.kafka.plugins:PacedChoice"}


@pytest.mark.parametrize(
    "topic",
    ["listens", *(pytest.param(t, marks=pytest.mark.thorough) for t in ("history", "control", "seeds"))],
)
def test_a_deleted_topic_is_named_and_refilled(start, broker, pace, topic):
    running = start(broker, PACED, rounds=30)
    running.advance(4)
    running.delete(topic)
    status, said = running.end()
    assert status == 1
    assert f"the topic recloop.{running.name}.{topic} has been deleted" in said
    pace.unlink()
    running.resume()
    running.finish_as_embedded()


@pytest.mark.thorough
@pytest.mark.usefixtures("java")
def test_a_topic_that_the_broker_makes_again_by_itself(start, pace, tmp_path):
    stock = {"auto.create.topics.enable": "true", "log.retention.ms": 604800000}
    with closing(LocalBroker(tmp_path, stock).start()) as broker:
        running = start(broker, PACED, rounds=30)
        running.advance(4)
        running.delete("listens")
        status, said = running.end()
        assert status
        assert f"recloop.{running.name}.listens" in said
        assert "new --name" in said
        pace.unlink()
        running.resume("--name", f"{running.name}-again")
        running.finish_as_embedded()


@pytest.mark.thorough
@pytest.mark.usefixtures("java")
@pytest.mark.parametrize("codec", ["lz4", "zstd", "snappy"])
def test_a_broker_that_compresses(tmp_path, codec):
    with closing(LocalBroker(tmp_path / "broker", {"compression.type": codec}).start()) as broker:
        run(tmp_path / "run", broker=broker.address)
    assert_as_embedded(tmp_path / "run", {})


@pytest.mark.thorough
@pytest.mark.usefixtures("java")
def test_one_broker_that_wants_three_copies_of_the_offsets(tmp_path, monkeypatch):
    monkeypatch.setenv("RECLOOP_KAFKA_TIMEOUT", "10")
    with (
        closing(LocalBroker(tmp_path / "broker", {"offsets.topic.replication.factor": 3}).start()) as broker,
        pytest.raises(recloop.InputError, match=r"lower its offsets\.topic\.replication\.factor"),
    ):
        run(tmp_path / "run", broker=broker.address)


@pytest.mark.thorough
@pytest.mark.usefixtures("java")
def test_the_rights_that_the_docs_name_with_scram(tmp_path, monkeypatch):
    guarded = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }

    def allow(*what):
        prefixed = ["--allow-principal", "User:grace", "--resource-pattern-type", "prefixed"]
        broker.tool("org.apache.kafka.tools.AclCommand", "--add", *prefixed, *what)

    with closing(SecureBroker(tmp_path, guarded).start()) as broker:
        user = ["--entity-type", "users", "--entity-name", "grace"]
        broker.tool(
            "kafka.admin.ConfigCommand", "--alter", *user, f"--add-config=SCRAM-SHA-512=[password={PASSWORD}]"
        )
        asyncio.run(topics.create(Broker(broker.address), "made"))
        allow("--topic=recloop.", "--operation=Read", "--operation=Write", "--operation=Describe")
        login = {"CA_FILE": broker.certificate, "USERNAME": "grace", "PASSWORD": PASSWORD}
        for key, value in (login | {"SASL_MECHANISM": "SCRAM-SHA-512"}).items():
            monkeypatch.setenv(f"RECLOOP_KAFKA_{key}", str(value))

        with pytest.raises(recloop.InputError, match=r"will not create recloop\.new\..*needs Create"):
            run(tmp_path / "new", broker=broker.secure_address, name="new")
        with pytest.raises(recloop.InputError, match=r"denies access to the run's groups.*Read on groups"):
            run(tmp_path / "made", broker=broker.secure_address, name="made")
        allow("--group=recloop.", "--operation=Read")
        recloop.resume(tmp_path / "made", broker=broker.secure_address, name="made", quiet=True)
        assert_as_embedded(tmp_path / "made", {})
        allow("--topic=recloop.", "--operation=Create")
        run(tmp_path / "new", broker=broker.secure_address, name="new")
        assert_as_embedded(tmp_path / "new", {})
