"""Each neural model's speed and peak memory on a log the size of a full run's last night.

    python -m benchmarks.neural_scale --seconds 20

The log is 45 million random plays of 60,416 items. Exits 1 if a model needs 6 GB.
"""

import argparse
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pyarrow as pa

from benchmarks.peers.race import CLOCKS
from recloop_recommenders.algorithms import neural
from recloop_recommenders.algorithms.neural.devices import computing
from recloop_recommenders.algorithms.neural.trainer import Trainer
from recloop_recommenders.algorithms.neural.weights import Weights
from recloop_recommenders.protocol import Queries, TrainingLog
from recloop_schemas.data.arrays import Ragged
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.settings.run import Settings

ITEMS, LISTENERS, ROUNDS, SESSION = 60_416, 128_077, 32, 11
WARM_UP_STEPS, QUERIES, PLAYLIST, MOST_GIGABYTES = 20, 2048, 30, 6
MODELS = {
    "gru4rec": {"name": "gru4rec"},
    "gru4rec-ce": {"name": "gru4rec", "loss": "cross-entropy"},
    "narm": {"name": "narm"},
    "sasrec": {"name": "sasrec"},
}


def measure(name: str, arguments: argparse.Namespace) -> tuple[float, float, float]:
    """Plays trained and one-item queries answered in a second, and peak gigabytes."""
    random, clock = np.random.default_rng(0), CLOCKS[arguments.clock]
    plays = (random.integers(ITEMS, size=(LISTENERS, SESSION), dtype=np.int32) for _ in range(ROUNDS))
    log = TrainingLog(Catalogue(pa.table({"item_id": range(ITEMS)})), list(map(Ragged.from_padded, plays)))
    algorithm = MODELS[name] | {"device": arguments.device, "threads": arguments.threads}
    model = neural.NeuralRecommender(Settings.model_validate({"algorithm": algorithm}), print)

    with computing(arguments.threads):
        weights = Weights(model.network, ITEMS, random, model.device)
        trainer = Trainer(model.network, weights, log.sessions, random)
        for step, (_, done) in enumerate(trainer.run(1)):
            if step <= WARM_UP_STEPS:
                began, before = clock(), done
            elif clock() > began + arguments.seconds:
                break
        trainer.loss.item()  # Waits for the device.
        trained = (done - before) / (clock() - began)

    model.restore(log.catalogue, weights.save())
    queries = Queries(Ragged.of([item] for item in range(QUERIES)), np.arange(QUERIES, dtype=np.uint64))
    model.recommend(queries, PLAYLIST)
    began = clock()
    model.recommend(queries, PLAYLIST)
    return (
        trained,
        QUERIES / (clock() - began),
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="cpu suits a busy machine")
    arguments = parser.parse_args()

    print("model        plays/s  queries/s  peak GB")
    peaks = []
    for name in arguments.models:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:  # For a peak of its own.
            trained, answered, peak = process.submit(measure, name, arguments).result()
        print(f"{name:10} {trained:9,.0f} {answered:10,.0f} {peak:8.2f}", flush=True)
        peaks.append(peak)
    sys.exit(max(peaks) >= MOST_GIGABYTES)


if __name__ == "__main__":
    main()
