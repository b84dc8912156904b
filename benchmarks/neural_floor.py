"""Each neural model's speed on a real log, against `floors/gru_floor.py` and against plain torch.

    python -m benchmarks.neural_floor nowplaying_train.tsv.gz

Exits 1 unless training matches the floor on one thread, with and without bfloat16, and is 1.6 times as fast
on two, and one thread answers three times as many queries as torch's product and `topk`.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.measuring import FLOORS
from benchmarks.neural_scale import MODELS, training_speed
from recloop_ingest.load import load
from recloop_recommenders import compiled
from recloop_recommenders.algorithms import neural
from recloop_recommenders.algorithms.neural.cpu import products
from recloop_recommenders.algorithms.neural.devices import computing
from recloop_recommenders.protocol import Queries, TrainingLog
from recloop_schemas.data.arrays import Ragged
from recloop_schemas.settings.run import Settings

QUERIES, PLAYLIST, BLOCK = 8192, 30, 256
LEAST = {"one thread": 1, "two threads": 1.6, "float32": 1, "answering": 3}


def floor_speed(data: str, *flags: str) -> float:
    output = subprocess.check_output([sys.executable, FLOORS / "gru_floor.py", data, *flags], text=True)
    return float(output.split()[0])


def queries_a_second(answer: Callable[[], object]) -> float:
    answer()
    began = time.perf_counter()
    answer()
    return QUERIES / (time.perf_counter() - began)


def speeds(name: str, log: TrainingLog, seconds: float) -> dict[str, float]:
    def model(threads: int) -> neural.NeuralRecommender:
        algorithm = MODELS[name] | {"device": "cpu", "threads": threads}
        return neural.NeuralRecommender(Settings.model_validate({"algorithm": algorithm}), print)

    found = {"one thread": training_speed(model(1), log, seconds)}
    found["two threads"] = training_speed(trained := model(2), log, seconds)
    with patch.object(products, "PER_CELL", 1):
        found["float32"] = training_speed(model(1), log, seconds)
    seeds = np.random.default_rng(0).integers(len(log.catalogue), size=(QUERIES, 1), dtype=np.int32)
    queries = Queries(Ragged.from_padded(seeds), np.arange(QUERIES, dtype=np.uint64))
    with patch.object(compiled, "THREADS", 1):
        return found | {"answering": queries_a_second(lambda: trained.recommend(queries, PLAYLIST))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", help="a session-rec file")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--seconds", type=float, default=4)
    arguments = parser.parse_args()

    dataset, _ = load(arguments.data)
    log, floor = TrainingLog(dataset.catalogue, [dataset.train.plays]), floor_speed(arguments.data)
    table, vectors = torch.randn(len(log.catalogue), 100), torch.randn(QUERIES, 100)
    with computing():
        plain = queries_a_second(lambda: [(part @ table.T).topk(PLAYLIST) for part in vectors.split(BLOCK)])
    yardsticks = dict(
        zip(LEAST, (floor, floor, floor_speed(arguments.data, "--float32"), plain), strict=True)
    )
    print(f"| | {' | '.join(LEAST)} |\n|---{'|---' * len(LEAST)}|")
    print(f"| yardstick | {' | '.join(f'{speed:,.0f}' for speed in yardsticks.values())} |", flush=True)
    short = False
    for name in arguments.models:
        found = speeds(name, log, arguments.seconds)
        cells = (f"{found[way]:,.0f} ({found[way] / yardsticks[way]:.2f})" for way in LEAST)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
        short |= any(found[way] < least * yardsticks[way] for way, least in LEAST.items())
    sys.exit(short)


if __name__ == "__main__":
    main()
