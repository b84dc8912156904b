"""The record format and its schemas. None of this needs a broker."""

import json
from types import SimpleNamespace

import jsonschema
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recloop
from recloop_schemas.events.blocks import Block
from recloop_schemas.events.types import EVENT_TYPES, Heartbeat, Opened, Seeds
from recloop_services.runners.registry import last_runner, runner_for
from recloop_streams.folder import RunFolder
from recloop_streams.kafka import codec, models
from recloop_streams.kafka.connection import Broker
from recloop_streams.kafka.reader import Copies
from tests.support import command, run
from tools import event_schemas


def record(event, **options):
    encoded = codec.encode(event, **options)
    return SimpleNamespace(topic=f"recloop.x.{event.topic}", partition=0, offset=7, **encoded._asdict())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("contract") / "run"
    run(path, {"rerank": "exposure", "listening.adoption": 0.5}, rounds=3)
    return path


@pytest.fixture(scope="module")
def events(folder):
    others = [
        Opened(kind="probe"),
        Heartbeat(kind="seeder", replica="a"),
        *models.chunks(0, {"w": np.ones(3)}),
    ]
    return [*RunFolder(folder).events(), *others]


def test_the_schemas_are_current():
    found = {path.name: path.read_text() for path in event_schemas.FOLDER.iterdir()}
    assert found == event_schemas.files(), "run `make schemas`"


def test_every_event_fits_its_schema_and_comes_back_whole(events):
    assert {event.name for event in events} == set(EVENT_TYPES)
    for event in {event.name: event for event in events}.values():
        schema, sent = (
            json.loads(event_schemas.FOLDER.joinpath(f"{event.name}.json").read_text()),
            record(event),
        )
        fields = sent.value
        if isinstance(event, Block):
            table = pa.ipc.open_stream(sent.value).read_all()
            fields = table.schema.metadata[b"recloop"]
            jsonschema.validate(table.to_pylist(maps_as_pydicts="strict")[0], schema["$defs"]["row"])
        jsonschema.validate(json.loads(fields), schema)
    for event in events:
        back = codec.decode(record(event))
        assert (back.header(), back.fingerprint()) == (event.header(), event.fingerprint())


@given(st.data())
def test_a_record_cut_short_is_refused_by_its_place(events, data):
    sent = record(data.draw(st.sampled_from([event for event in events if event.topic == "seeds"])))
    sent.value = sent.value[: data.draw(st.integers(0, len(sent.value) - 16))]
    with pytest.raises(recloop.DamagedLogError, match=r"offset 7 of recloop\.x\.seeds"):
        codec.decode(sent)


def test_copies(events):
    first, other = [event for event in events if isinstance(event, Seeds)][:2]
    different = other.model_copy(update={"block": first.block})
    strict, lenient = Copies(), Copies()
    assert [strict.is_first(first, record(first)) for _ in range(2)] == [True, False]
    with pytest.raises(recloop.DamagedLogError, match="block 0 of the seeds of probe 0 came twice"):
        strict.is_first(different, record(different))
    assert [lenient.is_first(e, record(e, first_wins=True)) for e in (first, different)] == [True, False]


def test_of_two_interleaved_sets_of_weights_the_first_to_be_whole_counts(monkeypatch):
    monkeypatch.setattr(models, "CHUNK_BYTES", 300)
    ones, twos = (models.chunks(1, {"w": np.full(100, value)}) for value in (1.0, 2.0))
    arrived = models.Models()
    for chunk in [*ones[:-1], *twos, ones[-1]]:
        arrived.follow(chunk)
    assert arrived.latest(0) is None
    assert arrived.latest(3)[1]["w"].tolist() == [2.0] * 100
    mixed = [*ones[:-1], twos[-1].model_copy(update={"checksum": ones[0].checksum})]
    with pytest.raises(recloop.DamagedLogError, match="night 1 do not match their checksum"):
        list(map(models.Models().follow, mixed))


@pytest.mark.parametrize("address", ["", "kafka", "kafka:0", "kafka:99999", "ada:secret@kafka:9092", "a:1,"])
def test_a_wrong_address_is_refused_and_not_repeated(address):
    with pytest.raises(recloop.InputError, match="HOST:PORT") as refusal:
        Broker(address)
    assert "secret" not in str(refusal.value)


def test_a_wrong_variable_is_named(monkeypatch):
    monkeypatch.setenv("RECLOOP_KAFKA_PARTITIONS", "none")
    with pytest.raises(recloop.InputError, match="RECLOOP_KAFKA_PARTITIONS"):
        Broker("127.0.0.1:9092")


def test_credentials_go_to_no_broker_that_only_a_folder_names(tmp_path, monkeypatch):
    before = runner_for(tmp_path, "127.0.0.1:9092", None)
    (tmp_path / "kafka.json").write_text(before.model_dump_json())
    assert last_runner(tmp_path, None, None, None) == before
    monkeypatch.setenv("RECLOOP_KAFKA_USERNAME", "ada")
    monkeypatch.setenv("RECLOOP_KAFKA_PASSWORD", "secret")
    with pytest.raises(recloop.InputError, match="add --broker"):
        last_runner(tmp_path, None, None, None)
    assert last_runner(tmp_path, "127.0.0.1:9092", None, None) == before


@pytest.mark.slow
def test_tail_gives_the_ids_of_the_views(folder):
    lines = [json.loads(line) for line in command("tail", folder).stdout.splitlines()]
    for event, column, query in [
        ("listens", "listens", "select round, listener_id, item_id from listens order by position"),
        ("answers", "playlist", "select iteration, session_id, item_id from answers order by rank"),
    ]:
        expected = {}
        for number, owner, item in recloop.sql(folder, query).itertuples(index=False):
            expected.setdefault((number, owner), []).append(item)
        rows = [line for line in lines if line["event"] == event and line[column]]
        assert {(r["number"], r.get("listener_id") or r["session_id"]): r[column] for r in rows} == expected
