"""Which device a model gets. torch also counts cards that it has no kernels for, so a card is tried first."""

import logging
from functools import cache

import numpy as np
import torch

from recloop_recommenders.algorithms.neural.cuda.graphs import WARM_UP_STEPS
from recloop_recommenders.algorithms.neural.devices import computing
from recloop_recommenders.algorithms.neural.scoring import Scorer, encode
from recloop_recommenders.algorithms.neural.trainer import Trainer
from recloop_recommenders.algorithms.neural.weights import Weights
from recloop_recommenders.registry import build
from recloop_schemas.data.arrays import Ragged
from recloop_schemas.errors import InputError
from recloop_schemas.settings.neural import NeuralSettings

CPU = torch.device("cpu")
TRIAL_ITEMS, TRIAL_SESSIONS = 100, (32, 3)
LEAST_AGREEMENT = 0.9  # the cosine of the two devices' changes to the weights


@cache
def choose_device(settings: NeuralSettings) -> torch.device:
    """`auto` and `cuda` mean torch's current card, which a study sets for each of its workers."""
    name = settings.device
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return CPU
    card = torch.device("cuda" if name == "auto" else name)
    if (card.index or 0) >= (found := torch.cuda.device_count()):
        raise InputError(f"setting 'algorithm.device' is '{name}', but torch finds {found} CUDA devices")
    if (fault := fault_of(card, settings)) is None:
        return card
    if name != "auto":
        raise InputError(f"setting 'algorithm.device' is '{name}', but that GPU {fault}; set it to 'cpu'")
    logging.getLogger("recloop").warning("The GPU %s, so %s runs on the CPU.", fault, settings.name)
    return CPU


def fault_of(device: torch.device, settings: NeuralSettings) -> str | None:
    """How a few steps and answers there fall short of the CPU's, if they do."""
    # At the default rates, so that a rate which diverges is not taken for a broken card.
    rates = {name: field.default for name, field in type(settings).model_fields.items() if "_rate" in name}
    settings, random = settings.model_copy(update=rates), np.random.default_rng(0)
    sessions = Ragged.from_padded(random.integers(TRIAL_ITEMS, size=TRIAL_SESSIONS, dtype=np.int32))
    with computing():
        on_cpu, expected = _trained(settings, sessions, CPU)
        try:
            on_device, changes = _trained(settings, sessions, device)
            on_cpu.load(on_device.save())
            scores = [_best_scores(settings, weights, sessions) for weights in (on_cpu, on_device)]
        except RuntimeError as error:
            return f"fails a trial ({str(error).strip().splitlines()[0][:200]})"
    cosines = (torch.cosine_similarity(*pair, dim=0) for pair in zip(expected, changes, strict=True))
    if all(cosine >= LEAST_AGREEMENT for cosine in cosines) and np.allclose(scores[0], scores[1], atol=1e-4):
        return None
    return "gives other results than the CPU in a trial"


def _trained(
    settings: NeuralSettings, sessions: Ragged, device: torch.device
) -> tuple[Weights, list[torch.Tensor]]:
    """After enough steps for a CUDA graph to be recorded and replayed, with each table's change."""
    network, random = build(settings), np.random.default_rng(0)
    weights = Weights(network, TRIAL_ITEMS, random, device)
    before = [table.weights.clone() for table in weights.tables.values()]
    for _ in Trainer(network, weights, sessions, random).run(epochs=WARM_UP_STEPS):
        pass
    pairs = zip(weights.tables.values(), before, strict=True)
    return weights, [(table.weights - start).flatten().cpu() for table, start in pairs]


def _best_scores(settings: NeuralSettings, weights: Weights, queries: Ragged) -> np.ndarray:
    vectors, ties = encode(build(settings), weights, queries), np.zeros(len(queries), np.uint64)
    return np.asarray(Scorer(weights.items).best(vectors, ties, 5).scores)
