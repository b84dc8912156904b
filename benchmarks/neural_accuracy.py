"""Each neural model's next-item accuracy on #nowplaying with its default settings, against its floor.

python -m benchmarks.neural_accuracy nowplaying_train.tsv.gz nowplaying_test.tsv.gz
"""

import argparse
import sys
import time

import recloop
from benchmarks.neural_scale import MODELS

FLOORS = {
    "gru4rec": (0.185, 0.077),
    "gru4rec-ce": (0.214, 0.081),
    "narm": (0.215, 0.075),
    "sasrec": (0.220, 0.078),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    arguments = parser.parse_args()

    print("model       HR@20  MRR@20  fit (s)  CPU in all (s)")
    short = False
    for name in arguments.models:
        began, settings = time.process_time(), {"algorithm": MODELS[name]}
        row = recloop.evaluate(arguments.train, arguments.test, settings=settings, quiet=True).iloc[0]
        figures = f"{row['hr@20']:.4f}  {row['mrr@20']:.4f} {row['fit_seconds']:8.0f}"
        print(f"{name:10} {figures} {time.process_time() - began:15.0f}", flush=True)
        short |= row["hr@20"] < FLOORS[name][0] or row["mrr@20"] < FLOORS[name][1]
    sys.exit(bool(short))


if __name__ == "__main__":
    main()
