"""Each neural model's speed and peak memory on a log the size of a full run's last night.

    python -m benchmarks.neural_scale --seconds 20

The log is 45 million random plays of 60,416 items. Exits 1 if a model needs 6 GB.
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pyarrow as pa

from recloop_recommenders.algorithms import neural
from recloop_recommenders.algorithms.neural.devices import computing
from recloop_recommenders.algorithms.neural.trainer import Trainer
from recloop_recommenders.algorithms.neural.weights import Weights
from recloop_recommenders.protocol import TrainingLog
from recloop_schemas.data.arrays import Ragged
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.settings.run import Settings

ITEMS, LISTENERS, ROUNDS, SESSION = 60_416, 128_077, 32, 11
MOST_GIGABYTES = 6
MODELS = {
    "gru4rec": {"name": "gru4rec"},
    "gru4rec-ce": {"name": "gru4rec", "loss": "cross-entropy"},
    "narm": {"name": "narm"},
    "sasrec": {"name": "sasrec"},
}


def training_speed(model: neural.NeuralRecommender, log: TrainingLog, seconds: float) -> float:
    """Plays a second, after the first steps. The model keeps what it has learnt meanwhile."""
    random, marks = np.random.default_rng(0), []
    with computing():
        weights = Weights(model.network, len(log.catalogue), random, model.device)
        for progress in Trainer(model.network, weights, log.sessions, random).run(1):
            marks.append((time.perf_counter(), progress.done))
            if marks[-1][0] > marks[0][0] + seconds:
                break
    model.restore(log.catalogue, weights.save())
    return (marks[-1][1] - marks[0][1]) / (marks[-1][0] - marks[0][0])


def measure(name: str, arguments: argparse.Namespace) -> tuple[float, float]:
    """Plays trained in a second, and peak gigabytes."""
    random = np.random.default_rng(0)
    plays = (random.integers(ITEMS, size=(LISTENERS, SESSION), dtype=np.int32) for _ in range(ROUNDS))
    log = TrainingLog(Catalogue(pa.table({"item_id": range(ITEMS)})), list(map(Ragged.from_padded, plays)))
    model = neural.NeuralRecommender(
        Settings.model_validate({"algorithm": MODELS[name] | {"device": arguments.device}}), print
    )
    speed = training_speed(model, log, arguments.seconds)
    return speed, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()

    print("model        plays/s  peak GB")
    peaks = []
    for name in arguments.models:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:  # For a peak of its own.
            trained, peak = process.submit(measure, name, arguments).result()
        print(f"{name:10} {trained:9,.0f} {peak:8.2f}", flush=True)
        peaks.append(peak)
    sys.exit(max(peaks) >= MOST_GIGABYTES)


if __name__ == "__main__":
    main()
