"""The names and settings of a run's topics."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, get_args

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import TopicAlreadyExistsError, for_code

from recloop_schemas.errors import InputError
from recloop_schemas.events.blocks import Topic
from recloop_streams.kafka.codec import MAX_RECORD_BYTES
from recloop_streams.kafka.connection import Broker

TOPICS: tuple[Topic, ...] = get_args(Topic)
LOG: tuple[Topic, ...] = ("control", "history", "seeds", "recommendations", "listens")
SHARED_OUT: tuple[Topic, ...] = ("control", "seeds", "recommendations", "listens")
"""These have several partitions, so that replicas can share their blocks."""

_FOR_EVER = {"retention.ms": "-1", "retention.bytes": "-1", "cleanup.policy": "delete"}
_FOR_AN_HOUR = {"retention.ms": "3600000", "segment.ms": "3600000"}


def check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", name):
        raise InputError(
            f"a run's name on Kafka is up to 100 letters, digits, - and _, which {name!r} is not"
        )
    return name


def qualified(name: str, part: str) -> str:
    """The full name of one of a run's topics or consumer groups."""
    return f"recloop.{name}.{part}"


async def partitions(broker: Broker, name: str) -> dict[Topic, int] | None:
    """How many partitions each topic has, or None unless all of them exist."""
    async with _admin(broker) as admin:
        # Asking for a topic by name would create it, on a broker that allows that.
        counts = {topic["topic"]: len(topic["partitions"]) for topic in await admin.describe_topics()}
    found = {topic: counts.get(qualified(name, topic), 0) for topic in TOPICS}
    return found if all(found.values()) else None


async def create(broker: Broker, name: str) -> None:
    """Make the topics that are missing, and refuse any that would forget."""
    async with _admin(broker) as admin:
        copies = min(3, len((await admin.describe_cluster())["brokers"]))
        wanted = [
            NewTopic(
                qualified(name, topic),
                broker.environment.partitions if topic in SHARED_OUT else 1,
                copies,
                topic_configs=(_FOR_AN_HOUR if topic == "status" else _FOR_EVER)
                | {"max.message.bytes": str(MAX_RECORD_BYTES)},
            )
            for topic in TOPICS
        ]
        for topic, code, message in (await admin.create_topics(wanted)).topic_errors:
            if code == TopicAlreadyExistsError.errno:
                if topic != qualified(name, "status"):
                    await _check_settings(admin, topic)
            elif code:
                raise InputError(f"the broker will not create {topic}: {message or for_code(code).message}")


async def _check_settings(admin: Any, topic: str) -> None:
    resource = ConfigResource(ConfigResourceType.TOPIC, topic, dict.fromkeys(_FOR_EVER))
    (response,) = await admin.describe_configs([resource])
    for key, value, *_ in response.resources[0][-1]:
        if value != _FOR_EVER[key]:
            raise InputError(
                f"the topic {topic} has {key}={value} and would lose events; it needs {_FOR_EVER[key]}"
            )


@asynccontextmanager
async def _admin(broker: Broker) -> AsyncIterator[Any]:
    admin = AIOKafkaAdminClient(**broker.options)
    try:
        async with broker.asked():
            await admin.start()
            yield admin
    finally:
        await admin.close()
