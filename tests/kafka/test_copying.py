"""Between folders and brokers, and out to other people's consumers."""

import json
import subprocess
import sys

import numpy as np
import pytest

import recloop
from recloop_services.runners.kafka.copying import download, publish
from recloop_services.runners.kafka.runner import KafkaRunner
from recloop_streams.checkpoints import FolderCheckpoints
from tests.kafka.brokers import PASSWORD, PROJECT, GivenBroker
from tests.kafka.running import Running
from tests.support import command, digest, run

pytestmark = pytest.mark.kafka


def test_a_folder_goes_into_kafka_and_comes_back(broker, name, tmp_path):
    run(tmp_path / "run", {"rerank": "exposure"})
    for _ in range(2):
        recloop.replay(tmp_path / "run", to_kafka=broker.address, name=name, quiet=True)
    keys = [record.key for record in Running(broker, name, None).records("control", "history", "listens")]
    assert len(keys) == len(set(keys))
    back = command("replay", tmp_path / "back", "--from-kafka", broker.address, "--name", name, "--json")
    assert json.loads(back.stdout)["digest"] == digest(tmp_path / "run"), back.stderr
    with pytest.raises(recloop.InputError, match="already holds a run"):
        recloop.replay(tmp_path / "back", from_kafka=broker.address, name=name)
    with pytest.raises(recloop.InputError, match="has no run named other"):
        recloop.replay(tmp_path / "new", from_kafka=broker.address, name="other")

    example = [sys.executable, PROJECT / "examples/read_listens.py", broker.address, name]
    printed = subprocess.run(example, capture_output=True, check=True, timeout=120).stdout.splitlines()
    stored = recloop.tail(tmp_path / "run", events=["listens"])
    expected = sorted(zip(stored.number, stored.listener_id, stored.listens, strict=True))
    assert sorted(tuple(json.loads(line).values()) for line in printed) == expected


def test_a_run_with_tls_and_a_password_is_followed_and_keeps_the_secret(
    start, local_broker, monkeypatch, tmp_path
):
    secure = GivenBroker(local_broker.secure_address)
    monkeypatch.setenv("RECLOOP_KAFKA_TLS", "true")
    with pytest.raises(recloop.InputError, match="CERTIFICATE_VERIFY_FAILED"):
        run(tmp_path / "run", broker=secure.address)
    monkeypatch.setenv("RECLOOP_KAFKA_CA_FILE", str(local_broker.certificate))
    monkeypatch.setenv("RECLOOP_KAFKA_USERNAME", "ada")
    monkeypatch.setenv("RECLOOP_KAFKA_PASSWORD", "wrong")
    with pytest.raises(recloop.InputError, match="Invalid username or password"):
        run(tmp_path / "run", broker=secure.address)

    monkeypatch.setenv("RECLOOP_KAFKA_PASSWORD", PASSWORD)
    running = start(secure, {"protocol": "released", "rerank": "consumption"}, rounds=9)
    running.advance()
    followed = command("tail", running.name, "--broker", secure.address, "--follow")
    running.finish_as_embedded()
    assert sorted(followed.stdout.splitlines()) == sorted(command("tail", running.folder).stdout.splitlines())

    records = running.records("control", "history", "status")
    files = [path.read_bytes() for path in running.folder.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in data for data in [*files, *(record.value for record in records)])


def test_weights_travel_with_a_run_that_has_no_step_yet(broker, name, tmp_path):
    run(tmp_path / "run", rounds=0)
    for receipt in (tmp_path / "run/control/closed").glob("[pa]*.json"):
        receipt.unlink()
    FolderCheckpoints(tmp_path / "run").save(0, {"w": np.arange(1_200_000)})  # Three chunks.
    publish(KafkaRunner.of(tmp_path, broker.address, name), tmp_path / "run")
    download(KafkaRunner.of(tmp_path, broker.address, name), tmp_path / "back")
    assert np.array_equal(FolderCheckpoints(tmp_path / "back").latest(0)[1]["w"], np.arange(1_200_000))
