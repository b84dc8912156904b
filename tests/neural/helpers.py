import numpy as np
import torch

from recloop.tuning.accuracy import next_item_accuracy
from recloop_recommenders.algorithms import neural
from recloop_recommenders.algorithms.neural.trainer import Trainer
from recloop_recommenders.algorithms.neural.weights import Weights
from recloop_recommenders.context import Past
from recloop_recommenders.contract import catalogue_of
from recloop_recommenders.draws import tie_seeds
from recloop_recommenders.pipeline import Pipeline
from recloop_recommenders.protocol import Queries, TrainingLog
from recloop_schemas.data.arrays import Ragged
from recloop_schemas.settings.options import parse
from recloop_schemas.settings.run import Settings

ITEMS = 80
CPU = torch.device("cpu")
VARIANTS = {
    "bpr-max": {"name": "gru4rec"},
    "top1-max": {"name": "gru4rec", "loss": "top1-max"},
    "cross-entropy": {"name": "gru4rec", "loss": "cross-entropy"},
    "one-hot": {"name": "gru4rec", "shared_embedding": False},
    "narm": {"name": "narm"},
    "full-softmax": {"name": "narm", "softmax": "full"},
    "sasrec": {"name": "sasrec", "blocks": 2},
}
MODELS = ["bpr-max", "narm", "sasrec"]


def settings_of(variant, others=None, **algorithm):
    small = {"units": 16, "epochs": 1, "device": "cpu"}
    return parse(Settings, {"algorithm": small | VARIANTS[variant] | algorithm, **(others or {})})


def build(variant, others=None, notify=lambda _: None, **algorithm):
    return neural.NeuralRecommender(settings_of(variant, others, **algorithm), notify)


def walks(count, seed=0):
    """Sessions that move on by one to three items at a time."""
    random = np.random.default_rng(seed)
    steps = (random.integers(1, 4, random.integers(1, 9)) for _ in range(count))
    return Ragged.of(((random.integers(ITEMS) + np.cumsum(row)) % ITEMS).tolist() for row in steps)


def log_of(night=0, count=100):
    return TrainingLog(catalogue_of(ITEMS), [walks(count, seed) for seed in range(night + 1)], night)


def fitted(variant, others=None, **algorithm):
    model = build(variant, others, **algorithm)
    model.fit(log_of())
    return model


def ask(model, queries, length=10):
    return model.recommend(Queries(queries, tie_seeds(0, queries)), length).items


def accuracy(model, sessions):
    """Hit rate and MRR in the first five ranks."""
    return next_item_accuracy(Pipeline(model), Past(catalogue_of(ITEMS), sessions), sessions, 5)


def same_weights(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[name], other[name]) for name in one)


def trainer_of(variant, sessions, items=ITEMS, size=None, **algorithm):
    network, random = build(variant, **algorithm).network, np.random.default_rng(0)
    weights = Weights(network, items, random, CPU)
    return network, weights, Trainer(network, weights, sessions, random, size)
