"""The CUDA path. What can be checked without a GPU is, and the rest runs where there is one."""

import contextlib
import re
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from recloop_recommenders.algorithms.neural import device_choice
from recloop_recommenders.algorithms.neural import trainer as trainer_module
from recloop_recommenders.algorithms.neural.cpu import products
from recloop_recommenders.algorithms.neural.cuda import engine
from recloop_recommenders.algorithms.neural.cuda.graphs import WARM_UP_STEPS, Graphs
from recloop_recommenders.algorithms.neural.trainer import Trainer
from recloop_recommenders.algorithms.neural.weights import Weights
from recloop_schemas.errors import InputError
from tests.neural.helpers import (
    CPU,
    ITEMS,
    MODELS,
    VARIANTS,
    accuracy,
    ask,
    build,
    fitted,
    log_of,
    same_weights,
    settings_of,
    walks,
)


def test_a_missing_gpu_is_refused():
    assert build("narm", device="auto").device.type == ("cuda" if torch.cuda.is_available() else "cpu")
    with pytest.raises(InputError, match=r"algorithm\.device"):
        build("narm", device="cuda:99")


@pytest.fixture
def card(monkeypatch):
    """torch counts a card, for which the CPU stands in. The list has what is to go wrong with its weights."""
    faults = []

    def weights(network, items, random, device):
        made = Weights(network, items, random, CPU)
        made.on_card = device.type == "cuda"
        for fault in faults if device.type == "cuda" else ():
            fault(made)
        return made

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(device_choice, "Weights", weights)
    monkeypatch.setattr(
        trainer_module, "uses_kernels", lambda weights: not getattr(weights, "on_card", False)
    )
    device_choice.choose_device.cache_clear()
    yield faults
    device_choice.choose_device.cache_clear()


def has_no_kernels(_):
    raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nAnd more.")


def climbs(weights):
    table, update = weights.tables["layers"], weights.tables["layers"].update
    table.update = lambda rows, gradients, rate: update(rows, -gradients, rate)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_card_that_agrees_with_the_cpu_is_taken(card, variant):
    settings = settings_of(variant, device="auto", units=100, learning_rate=1e6).algorithm
    assert device_choice.choose_device(settings).type == "cuda"


@pytest.mark.parametrize(
    ("fault", "reason"), [(has_no_kernels, "no kernel image"), (climbs, "other results")]
)
def test_a_card_that_fails_or_differs_is_left_for_the_cpu_unless_it_was_asked_for(
    card, caplog, fault, reason
):
    card.append(fault)
    assert same_weights(fitted("narm", device="auto").weights(), fitted("narm").weights())
    assert re.fullmatch(f"The GPU .*{reason}.*, so narm runs on the CPU.", *caplog.messages)
    with pytest.raises(InputError, match=f"{reason}.*set it to 'cpu'"):
        build("narm", device="cuda")


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_step_reads_no_value_and_has_no_shape_that_depends_on_one(variant):
    """Tensors on the meta device hold no values, so they refuse just what a CUDA graph could not record."""
    network, random, meta = build(variant).network, np.random.default_rng(0), torch.device("meta")
    weights, sessions = Weights(network, ITEMS, random, meta), walks(20)
    trainer = Trainer(network, weights, sessions, random)
    arrays = next(trainer._steps(next(network.batches(sessions, 8, 1, random)), np.zeros(1)).each())
    versions = [table.state._version for table in weights.tables.values()]
    trainer.engine.step(*(torch.tensor(array, device=meta) for array in arrays))
    assert all(
        table.state._version > before for table, before in zip(weights.tables.values(), versions, strict=True)
    )


@pytest.mark.parametrize("variant", VARIANTS)
def test_tensors_and_kernels_train_the_same_model_with_dropout(variant, monkeypatch):
    monkeypatch.setattr(products, "PER_CELL", 1)  # float32, as on a GPU
    settings = {"units": 21, "input_dropout": 0.2, "hidden_dropout": 0.3}
    expected = fitted(variant, **settings).weights()["items"][0]
    monkeypatch.setattr(trainer_module, "uses_kernels", lambda _: False)
    np.testing.assert_allclose(fitted(variant, **settings).weights()["items"][0], expected, atol=1e-4)


class Recording:
    """Stands in for torch's CUDA graph: capturing runs nothing, and a replay reads the captured tensors."""

    capturing = None
    replays = 0

    def replay(self):
        Recording.replays += 1
        self.call()

    @staticmethod
    @contextlib.contextmanager
    def capture(graph, *_, **__):
        Recording.capturing = graph
        yield
        Recording.capturing = None

    @staticmethod
    def launcher(step, device):
        def recordable(*tensors):
            if Recording.capturing:
                Recording.capturing.call = lambda: step(*tensors)
            else:
                step(*tensors)

        return Graphs(recordable, CPU)


@pytest.mark.parametrize("variant", MODELS)
def test_graphs_run_every_batch_exactly_once(variant, monkeypatch):
    monkeypatch.setattr(trainer_module, "uses_kernels", lambda _: False)
    expected = fitted(variant, epochs=WARM_UP_STEPS + 2).weights()
    stream = SimpleNamespace(wait_stream=lambda _: None)
    for name in ("Stream", "current_stream", "graph_pool_handle"):
        monkeypatch.setattr(torch.cuda, name, lambda *_: stream)
    for name in ("device", "stream"):
        monkeypatch.setattr(torch.cuda, name, contextlib.nullcontext)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", Recording)
    monkeypatch.setattr(torch.cuda, "graph", Recording.capture)
    monkeypatch.setattr(engine, "launcher", Recording.launcher)
    monkeypatch.setattr(Recording, "replays", 0)

    assert same_weights(fitted(variant, epochs=WARM_UP_STEPS + 2).weights(), expected)
    assert Recording.replays > expected["steps"] / 3


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_gpu_learns_and_answers_as_the_cpu_does(variant):
    gpu, cpu, held_out = (
        fitted(variant, epochs=10, device="cuda"),
        fitted(variant, epochs=10),
        walks(300, seed=9),
    )
    assert accuracy(gpu, held_out) == pytest.approx(accuracy(cpu, held_out), abs=0.03)
    cpu.restore(log_of().catalogue, gpu.weights())
    assert np.array_equal(ask(gpu, held_out), ask(cpu, held_out))
