"""The services give the same log however their events arrive."""

import random

import pytest

import recloop
from recloop_schemas.events.schedule import Step
from recloop_schemas.events.types import Opened, Recommendations
from recloop_services.archiver import Archiver
from recloop_services.coordinator import Coordinator
from recloop_services.listener import Listener
from recloop_services.recommender import RecommenderService
from recloop_services.seeder import Seeder
from recloop_services.state import RunState
from recloop_streams.folder import RunFolder
from recloop_streams.kafka import codec
from recloop_streams.writer import FolderWriter
from tests import support


def takes(service, event):
    if isinstance(service, Listener):
        return isinstance(event, Recommendations) and event.kind == "round"
    return isinstance(event, Opened) if isinstance(service, Seeder) else event.topic == "seeds"


@pytest.mark.parametrize(
    "settings",
    [{"rerank": "exposure"}, {"rerank": "consumption", "protocol": "released", "listening.share": 0.5}],
)
def test_every_event_twice_and_in_any_order(tmp_path, settings):
    support.run(tmp_path / "orderly", settings, rounds=4)
    orderly, rng = RunFolder(tmp_path / "orderly"), random.Random(0)
    states = [RunState(orderly.started) for _ in range(3)]
    services = {
        kind(state): state for kind, state in zip((Seeder, RecommenderService, Listener), states, strict=True)
    }
    coordinator, waiting = Coordinator(orderly.started), []

    def publish(events):
        for event in events:
            readers = [
                coordinator,
                archiver,
                *states,
                *(service for service in services if takes(service, event)),
            ]
            waiting.extend((reader, event) for reader in readers * 2)

    with FolderWriter(tmp_path / "shuffled") as writer:
        writer.reserve()
        archiver = Archiver(orderly.started, writer)
        publish(orderly.events("goal", "items", "sessions", "plays"))
        while waiting:
            reader, event = waiting.pop(rng.randrange(len(waiting)))
            if reader not in services:
                reader.follow(event)
                publish(coordinator.advance())
            elif not services[reader].is_past(Step.of(event)):
                publish([reader.handle(event)]) if reader.is_ready(event) else waiting.append((reader, event))
    assert archiver.finished
    assert RunFolder(tmp_path / "shuffled").digest() == orderly.digest()


def test_neither_block_size_nor_the_order_of_rows_changes_the_digest(tmp_path, finished):
    settings = {"rerank": "exposure", "block_size": 7}
    train = support.TRAIN.sample(frac=1, random_state=0)
    recloop.run(train, tmp_path, test=support.TEST, rounds=6, settings=settings, quiet=True)
    assert support.digest(tmp_path) == support.digest(finished)


def test_the_seed_changes_the_digest(tmp_path, finished):
    support.run(tmp_path, {"rerank": "exposure"}, seed=1)
    assert support.digest(tmp_path) != support.digest(finished)


def test_the_longest_playlists_make_blocks_that_fit_a_kafka_record(tmp_path):
    settings = {"playlist.length": 500, "seeds.length": 100, "seeds.first": "catalogue"}
    log = support.made_up_log(sessions=3600, items=700)
    recloop.run(log, tmp_path, algorithm="random", rounds=0, settings=settings, quiet=True)
    blocks = [block for block in RunFolder(tmp_path).events("recommendations") if block.kind == "probe"]
    assert [block.rows for block in blocks] == [2083, 3420 - 2083]
    assert len(codec.encode(blocks[0]).value) < codec.MAX_RECORD_BYTES
