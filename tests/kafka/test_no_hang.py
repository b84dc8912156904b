"""What goes wrong ends in one clear message, in time, and what is only slow completes."""

import os
import re
import signal
import socket

import httpx
import pytest

import recloop
from recloop_streams.folder import RunFolder
from recloop_streams.kafka import connection
from tests.kafka.running import wait_until
from tests.support import TRAIN, command, run, viewing

pytestmark = pytest.mark.kafka

PACED = {"choice": "tests.kafka.plugins:PacedChoice"}


def test_a_retraining_outlasts_the_timeouts_of_the_group(start, broker, pace):
    running = start(broker, {"algorithm": "tests.kafka.plugins:SlowNeighbours"})
    running.finish_as_embedded()
    assert not pace.exists()
    # While the recommender was busy, the coordinator did not pile up requests.
    assert len([e for e in running.events("control") if e.identity == (("opened", "probe", 1), 0)]) == 1


@pytest.mark.parametrize(("listening", "reason"), [(False, "refused"), (True, "no answer")])
def test_an_unreachable_broker(tmp_path, monkeypatch, listening, reason):
    monkeypatch.setattr(connection, "FIRST_CONTACT", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(recloop.RecloopError, match=f"cannot reach a Kafka broker at {address}.*{reason}"):
            run(tmp_path / "run", broker=address)
    assert not (tmp_path / "run").exists()


def test_a_service_that_never_starts(broker, name, tmp_path, monkeypatch):
    monkeypatch.setenv("RECLOOP_KAFKA_TIMEOUT", "5")
    with pytest.raises(recloop.RecloopError, match=f"no coordinator has started in 5 s.*--name {name}"):
        run(tmp_path / "run", broker=broker.address, name=name, replicas=0)
    recloop.resume(tmp_path / "run", broker="none", quiet=True)
    assert recloop.status(tmp_path / "run").state[0] == "finished"


def test_a_record_that_cannot_be_decoded(start, broker, pace):
    running = start(broker, PACED, rounds=30)
    running.advance()
    running.send("seeds", partition=1, value=b"junk", headers=[("format", b"1"), ("event", b"seeds")])
    status, said = running.end()
    assert status == 1
    assert "cannot decode the record at offset" in said
    assert f"recloop.{running.name}.seeds, partition 1" in said
    pace.unlink()
    running.resume("--name", f"{running.name}-again")
    running.finish_as_embedded()


def test_a_name_that_is_taken(broker, name, tmp_path):
    run(tmp_path / "first")
    recloop.replay(tmp_path / "first", to_kafka=broker.address, name=name, quiet=True)
    where = {"broker": broker.address, "name": name}
    with pytest.raises(recloop.InputError, match=r"other settings \(algorithm.k is 50, not 9\)"):
        run(tmp_path / "second", {"algorithm.k": 9}, **where)
    with pytest.raises(recloop.InputError, match="other data"):
        recloop.run(TRAIN[5:], tmp_path / "second", settings={"block_size": 32}, quiet=True, **where)
    with pytest.raises(recloop.InputError, match="by an earlier run"):
        run(tmp_path / "second", rounds=3, **where)
    assert not (tmp_path / "second").exists()


def test_a_plugin_is_imported_only_if_named_again(broker, name, tmp_path):
    plugin = "tests.kafka.plugins:Neighbours"
    run(tmp_path / "run", {"algorithm": plugin})
    recloop.replay(tmp_path / "run", plugins=[plugin], to_kafka=broker.address, name=name, quiet=True)
    refused = command("service", "recommender", "--broker", broker.address, "--name", name)
    assert refused.returncode == 2
    assert f"add --plugin {plugin}" in refused.stderr


@pytest.mark.thorough
def test_a_second_answer_that_differs_stops_the_run(start, broker, pace):
    running = start(broker, PACED | {"algorithm": "tests.kafka.plugins:Fickle"}, rounds=30)
    running.advance()
    with running.echo():
        status, said = running.end()
    assert status == 1
    assert "came twice with different contents" in said


def test_the_first_answer_wins_where_the_model_says_so(start, broker, pace):
    running = start(broker, PACED | {"algorithm": "tests.kafka.plugins:OpenlyFickle"})
    running.advance()
    with running.echo():
        assert running.end()[0] == 0
    first, differing = {}, 0
    for event in running.events("recommendations"):
        differing += first.setdefault(event.identity, event.fingerprint()) != event.fingerprint()
    assert differing
    stored = RunFolder(running.folder).events("recommendations", "answers")
    assert {event.identity: event.fingerprint() for event in stored} == first
    # The listens are recomputed from the stored playlists.
    recloop.replay(running.folder, plugins=list(running.settings.values()), quiet=True)


@pytest.mark.thorough
def test_a_broker_that_stays_away(start, own_broker, pace, monkeypatch):
    monkeypatch.setenv("RECLOOP_KAFKA_TIMEOUT", "20")
    running = start(own_broker, PACED, rounds=30)
    running.advance()
    own_broker.kill()
    try:
        status, said = running.end()
    finally:
        own_broker.start()
    assert status == 1
    assert f"the broker at {own_broker.address}" in said
    pace.unlink()
    running.resume()
    running.finish_as_embedded()


@pytest.mark.thorough
def test_a_service_that_keeps_dying(start, broker):
    status, said = start(broker, {"algorithm": "tests.kafka.plugins:Crashing"}).end()
    assert status == 1
    assert "the recommender was killed by SIGKILL, after 5 restarts" in said


@pytest.mark.browser
def test_the_view_shows_a_silent_service(start, broker, pace):
    running = start(broker, {"choice": "tests.kafka.plugins:PacedChoice"}, rounds=99)
    running.advance()
    with viewing(running.folder) as site, httpx.Client(base_url=site, trust_env=False, timeout=60) as client:

        def services():
            return " ".join(re.sub("<.*?>", "", client.get("/progress").text).split())

        wait_until(lambda: re.search(r"running on Kafka.* listener: (working|ready)", services()))
        os.kill(running.children("listener")[0], signal.SIGSTOP)
        assert re.search(
            "seeder: ready", wait_until(lambda: "listener: silent for" in (said := services()) and said)
        )
        os.kill(running.children("listener")[0], signal.SIGKILL)
