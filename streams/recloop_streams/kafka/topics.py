"""The names and settings of a run's topics."""

import re
from collections.abc import Awaitable, Callable
from typing import Any, get_args

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.client import AIOKafkaClient, CoordinationType
from aiokafka.errors import (
    InvalidReplicationFactorError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    UnknownTopicOrPartitionError,
    for_code,
)

from recloop_schemas.errors import InputError
from recloop_schemas.events.blocks import Topic
from recloop_streams.kafka.codec import MAX_RECORD_BYTES
from recloop_streams.kafka.connection import RIGHTS, Broker, BrokerError, SilenceError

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


async def runs(broker: Broker) -> dict[str, dict[Topic, int]]:
    """By each run's name, those of its topics that exist, with their number of partitions."""
    # Asking for a topic by name would create it, on a broker that allows that.
    found: dict[str, dict[Topic, int]] = {}
    for described in await administer(broker, lambda admin: admin.describe_topics()):
        match described["topic"].split("."):
            case ["recloop", name, topic] if topic in TOPICS and described["partitions"]:
                found.setdefault(name, {})[topic] = len(described["partitions"])
    return found


async def partitions(broker: Broker, name: str) -> dict[Topic, int] | None:
    """How many partitions each topic has, or None unless all of them exist."""
    found = (await runs(broker)).get(name, {})
    return found if len(found) == len(TOPICS) else None


async def create(broker: Broker, name: str) -> None:
    """Make the topics that are missing, and refuse any that would forget."""
    existing = await check(broker, name)

    async def request(admin: Any) -> None:
        # A cluster lists only the brokers that are up, and yet places copies on those that are not.
        for copies in (3, 2, 1):
            wanted = [_new(broker, name, topic, copies) for topic in TOPICS if topic not in existing]
            answers = (await admin.create_topics(wanted)).topic_errors if wanted else []
            errors = [answer for answer in answers if answer[1] not in (0, TopicAlreadyExistsError.errno)]
            if not any(code == InvalidReplicationFactorError.errno for _, code, _ in errors):
                break
        for topic, code, message in errors:
            _refuse(code, f"the broker will not create {topic}: {message or for_code(code).message}")

    await administer(broker, request)


def _new(broker: Broker, name: str, topic: Topic, copies: int) -> Any:
    settings = (_FOR_AN_HOUR if topic == "status" else _FOR_EVER) | {
        "max.message.bytes": str(MAX_RECORD_BYTES)
    }
    count = broker.environment.partitions if topic in SHARED_OUT else 1
    return NewTopic(qualified(name, topic), count, copies, topic_configs=settings)


async def check(broker: Broker, name: str) -> list[Topic]:
    """The run's topics that exist. Any that would forget is refused, if we may see its settings."""
    existing = list((await runs(broker)).get(name, {}))
    names = [qualified(name, topic) for topic in existing if topic != "status"]
    resources = [ConfigResource(ConfigResourceType.TOPIC, topic, dict.fromkeys(_FOR_EVER)) for topic in names]
    for response in (
        await administer(broker, lambda admin: admin.describe_configs(resources)) if names else ()
    ):
        for *_, topic, settings in response.resources:
            for key, value, *_ in settings:
                if value != _FOR_EVER[key]:
                    raise InputError(
                        f"the topic {topic} has {key}={value} and would lose events; it needs "
                        f"{_FOR_EVER[key]}. "
                        "If the broker made it in place of a deleted one, resume with a new --name"
                    )
    return existing


async def check_groups(broker: Broker, name: str) -> None:
    """Fail with the reason if the services could not form their groups. They would only wait."""
    client = AIOKafkaClient(**await broker.client_options())
    try:
        await broker.ask(client.bootstrap)
        await broker.ask(lambda: client.coordinator_lookup(CoordinationType.GROUP, qualified(name, "seeder")))
    except SilenceError:
        await broker.reach(1)
        raise InputError(
            f"the broker at {broker.address} cannot coordinate consumer groups; "
            "with fewer than three brokers, lower its offsets.topic.replication.factor to their number"
        ) from None
    finally:
        await client.close()


async def delete(broker: Broker, name: str) -> None:
    names = [qualified(name, topic) for topic in (await runs(broker)).get(name, {})]
    for topic, code in (await administer(broker, lambda admin: admin.delete_topics(names))).topic_error_codes:
        if code not in (0, UnknownTopicOrPartitionError.errno):
            raise InputError(
                f"the broker will not delete {topic}: {for_code(code).message}; that takes the right Delete"
            )


def _refuse(code: int, message: str) -> None:
    if code == TopicAuthorizationFailedError.errno:
        raise InputError(f"{message}; {RIGHTS}")
    raise (BrokerError if for_code(code).retriable else InputError)(message)


async def administer(broker: Broker, request: Callable[[Any], Awaitable[Any]]) -> Any:
    """Each try has a client of its own, which may find a healthier broker."""

    async def once() -> Any:
        admin = AIOKafkaAdminClient(**await broker.client_options())
        try:
            await admin.start()
            return await request(admin)
        finally:
            await admin.close()

    return await broker.ask(once)
