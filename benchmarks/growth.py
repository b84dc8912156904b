"""What ten times the rounds, and ten times one session's length, cost. Exits 1 past twelve times."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import recloop
from benchmarks.measuring import RECLOOP, measure

MOST = 12
CASES = {
    "rounds": (200, []),
    "rounds, exposure": (200, ["--rerank=exposure"]),
    "a session, sknn": (20_000, []),
    "a session, cagh": (20_000, ["--algorithm=cagh"]),
    "a session, sr": (20_000, ["--algorithm=sr"]),
    "a held-out session, released": (1000, ["--protocol=released"]),
}


def arguments(case: str, size: int, folder: Path) -> list[object]:
    recloop.generate(folder / "plays.tsv", sessions=500, items=3000, artists=600)
    log = pd.read_csv(folder / "plays.tsv", sep="\t")
    if case.startswith("rounds"):
        return [folder / "plays.tsv", f"--rounds={size}"]
    long = log.sample(size, replace=True, random_state=0)
    long = long.assign(SessionId=-1, UserId=-1, Time=log.Time.max() + np.arange(size))
    train, test = (log, long) if "held-out" in case else (pd.concat([log, long]), log.tail(200))
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)
    return [folder / "train.csv", f"--test={folder / 'test.csv'}"]


def main() -> None:
    print("| Ten times | From | Seconds | Gigabytes |\n|---|---|---|---|")
    worst = 0.0
    for case, (size, flags) in CASES.items():
        results = []
        for each in (size, size, 10 * size):  # The first fills numba's cache.
            with TemporaryDirectory() as scratch:
                named = arguments(case, each, Path(scratch))
                results.append(measure([*RECLOOP, "run", *named, *flags, f"--out={scratch}/run"]))
        _, small, large = results
        worst = max(worst, large.seconds / small.seconds, large.gigabytes / small.gigabytes)
        seconds = f"{small.seconds:.1f} to {large.seconds:.1f}"
        print(
            f"| {case} | {size:,} | {seconds} | {small.gigabytes:.2f} to {large.gigabytes:.2f} |", flush=True
        )
    sys.exit(worst > MOST)


if __name__ == "__main__":
    main()
