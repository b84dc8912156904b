"""A run on Kafka as a user would start it, with ways to watch and disturb it."""

import asyncio
import json
import os
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import pandas as pd
import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaError

import recloop
from recloop_streams.kafka import codec, topics
from recloop_streams.kafka.connection import Broker
from tests import support

PATIENCE = 180


def skip(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def assert_as_embedded(folder, settings, rounds=6):
    embedded = folder.with_name(f"{folder.name}-embedded")
    metrics = support.run(embedded, settings, rounds)
    assert support.digest(folder) == support.digest(embedded)
    pd.testing.assert_frame_equal(recloop.sql(folder, "select * from metrics"), metrics, check_exact=True)
    users = "select distinct session_id, user_id from history order by all"  # The digest leaves them out.
    pd.testing.assert_frame_equal(recloop.sql(folder, users), recloop.sql(embedded, users))


class Running:
    def __init__(self, broker, name, folder):
        self.broker, self.name, self.folder = broker, name, folder
        self.where = ["--broker", broker.address, "--name", name]
        self.settings, self._started = {}, []

    def run(self, data, settings, rounds, *arguments):
        self.settings, self.rounds = settings, rounds
        sets = [
            f"--set={key}={value if isinstance(value, str) else json.dumps(value)}"
            for key, value in ({"block_size": 32} | settings).items()
        ]
        self.process = self._spawn(
            "run", *data, "--out", self.folder, "--rounds", rounds, *sets, *self.where, *arguments
        )

    @property
    def plugins(self):
        return [f"--plugin={value}" for value in self.settings.values() if ":" in str(value)]

    def resume(self, *arguments):
        self.process = self._spawn("resume", self.folder, *self.plugins, *arguments)

    def service(self, service):
        """A replica that the run has not started."""
        return self._spawn("service", service, *self.where, *self.plugins)

    def children(self, service=""):
        found = subprocess.run(
            ["pgrep", "-P", str(self.process.pid), "-f", f"service {service}"], capture_output=True
        )
        return [int(pid) for pid in found.stdout.split()]

    def members(self, service):
        group = topics.qualified(self.name, service)
        (response,) = self.broker.administer(lambda admin: admin.describe_consumer_groups([group]))
        return {member["member_id"] for member in response.to_object()["groups"][0]["members"]}

    def delete(self, topic):
        self.broker.administer(lambda admin: admin.delete_topics([topics.qualified(self.name, topic)]))

    def steps(self):
        return len(list(self.folder.glob("control/closed/*.json"))) - 1

    def advance(self, steps=1):
        """Wait for that many more steps to be stored."""
        wanted = max(0, self.steps()) + steps
        wait_until(lambda: self.steps() >= wanted or self.process.poll() is not None)
        assert self.process.poll() is None, self.process.stderr.read()

    def end(self):
        """The exit status, and what was said."""
        said = self.process.communicate(timeout=PATIENCE)[1]
        assert "Traceback" not in said, said
        return self.process.returncode, said

    def finish_as_embedded(self):
        """A hang is a step that never comes. How long the whole run takes depends on the machine."""
        while self.process.poll() is None:
            wait_until(lambda steps=self.steps(): self.steps() > steps or self.process.poll() is not None)  # noqa: B008
        status, said = self.end()
        assert status == 0, said
        assert_as_embedded(self.folder, self.settings, self.rounds)

    def records(self, *wanted):
        return asyncio.run(self._records(wanted))

    def events(self, *wanted):
        """Copies included."""
        return [codec.decode(record) for record in self.records(*wanted)]

    def send(self, topic, **record):
        async def send():
            async with AIOKafkaProducer(bootstrap_servers=self.broker.address) as producer:
                await producer.send_and_wait(topics.qualified(self.name, topic), **record)

        asyncio.run(send())

    def lose_requests(self, service, topic):
        """Mark all that the topic holds as answered."""

        async def commit():
            async with self._consumer([topic], group_id=topics.qualified(self.name, service)) as consumer:
                await consumer.commit(await consumer.end_offsets(list(consumer.assignment())))

        asyncio.run(commit())

    @contextmanager
    def echo(self):
        """Within this, every event that the log has or gets is sent a second time."""
        stop = threading.Event()
        thread = threading.Thread(target=lambda: asyncio.run(self._echo(stop)))
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def close(self):
        for process in self._started:
            process.kill()
            print(process.communicate()[1])  # A test that fails shows it.

    def _spawn(self, *arguments):
        self._started.append(
            subprocess.Popen([*support.COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, text=True)
        )
        return self._started[-1]

    def _consumer(self, wanted, **options):
        names = [topics.qualified(self.name, topic) for topic in wanted]
        return AIOKafkaConsumer(
            *names,
            **Broker(self.broker.address).options,
            auto_offset_reset="earliest",
            enable_auto_commit=False,
            **options,
        )

    async def _records(self, wanted):
        async with self._consumer(wanted) as consumer:
            ends = await consumer.end_offsets(list(consumer.assignment()))
            return [await consumer.getone() for _ in range(sum(ends.values()))]

    async def _echo(self, stop):
        echoed = set()
        producer = AIOKafkaProducer(
            **Broker(self.broker.address).options, max_request_size=codec.MAX_RECORD_BYTES
        )
        async with self._consumer([*topics.LOG, "models"]) as consumer, producer:
            while not stop.is_set():
                batches = await consumer.getmany(timeout_ms=100)
                for record in (record for batch in batches.values() for record in batch):
                    while record.key not in echoed and not stop.is_set():
                        with suppress(KafkaError):  # The broker is restarting.
                            await producer.send_and_wait(
                                record.topic,
                                record.value,
                                record.key,
                                record.partition,
                                headers=list(record.headers),
                            )
                            echoed.add(record.key)
