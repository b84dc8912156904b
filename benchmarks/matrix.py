"""Every algorithm, reranker, command and interface, on synthetic logs of four sizes: `make bench`.

Prints Markdown tables of seconds and peak gigabytes. Exits 1 if a ratio or a memory limit is missed.
"""

import argparse
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cells import CELLS, OPTIONS, SETTINGS, SLOW_SETTINGS, TABLES, command
from benchmarks.measuring import RECLOOP, Measure, measure, measure_floor

SIZES = {
    "tenth": ["--shape=nowplaying", "--scale=0.1"],
    "nowplaying": ["--shape=nowplaying"],
    "30music": ["--shape=30music"],
    "tenfold": ["--shape=nowplaying", "--scale=10"],
}
# (row, the row it is compared with, the highest ratio), at the size of #nowplaying
RATIOS = [
    ("run", "floor", 0.6),
    *(
        (name, "floor", 3)
        for name in (
            "algorithm=cagh",
            "rerank=exposure",
            "rerank=consumption",
            "protocol=fitted",
            "seeds.length=3",
        )
    ),
    *((name, "floor", 6) for name in ("run over HTTP", "run on Kafka")),
    *((name, "run", 2) for name in OPTIONS),
]
TEN_TIMES, MOST_GROWTH = {"nowplaying": "tenth", "tenfold": "nowplaying"}, 12
GIGABYTES = {"nowplaying": 3, "30music": 8, "tenfold": 12}
ALWAYS = ("run", "run: 6 rounds")
"""The rows whose folders others read."""

Results = dict[tuple[str, str], Measure]


def measure_size(size: str, rows: list[str], seed: int) -> Results:
    with TemporaryDirectory() as scratch:
        folder, data = Path(scratch), Path(scratch, "plays.tsv")
        results = {("generate", size): measure([*RECLOOP, "generate", data, *SIZES[size], f"--seed={seed}"])}
        for row in (row for table in TABLES if size in table.sizes for row in table.rows if row in rows):
            if row == "floor":
                results[row, size] = measure_floor(data)
            elif row != "generate":
                with command(row, folder) as line:
                    results[row, size] = measure(line)
            print(size, row, spelled(results[row, size]), file=sys.stderr, flush=True)
    return results


def compile_kernels(rows: list[str]) -> None:
    with TemporaryDirectory() as scratch:
        measure([*RECLOOP, "generate", Path(scratch, "plays.tsv"), "--sessions=1000"])
        for row in (row for row in rows if row in ("run", "run over HTTP", *SETTINGS, *SLOW_SETTINGS)):
            with command(row, Path(scratch)) as line:
                measure([*line, "--rounds=3"])


def spelled(result: Measure) -> str:
    return f"{result.seconds:.1f} ({result.gigabytes:.1f})"


def tables(results: Results) -> Iterator[str]:
    for title, sizes, rows in TABLES:
        rows_run = [row for row in rows if any((row, size) in results for size in sizes)]
        if rows_run and (run := [size for size in sizes if (rows_run[0], size) in results]):
            yield f"\n| {title} | {' | '.join(run)} |\n|---{'|---' * len(run)}|"
            for row in rows_run:
                yield f"| {row} | {' | '.join(spelled(results[row, size]) for size in run)} |"


def checks(results: Results) -> Iterator[tuple[str, float, float]]:
    """(what, measured, limit) for each target whose cells were run."""
    seconds = {cell: result.seconds for cell, result in results.items()}
    for row, other, limit in RATIOS:
        if (row, "nowplaying") in seconds:
            yield f"{row} / {other}", seconds[row, "nowplaying"] / seconds[other, "nowplaying"], limit
    for row, size in seconds:
        if row != "floor" and (row, smaller := TEN_TIMES.get(size, "")) in seconds:
            yield f"{row}, {size} / {smaller}", seconds[row, size] / seconds[row, smaller], MOST_GROWTH
    for size, limit in GIGABYTES.items():
        if result := results.get(("run", size)):
            yield f"GB at {size}", result.gigabytes, limit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--cells", default="", metavar="REGEX", help="only these rows, besides plain runs")
    parser.add_argument(
        "--seed", type=int, default=random.randrange(10**6), help="of the logs; a new one by default"
    )
    arguments = parser.parse_args()
    rows = [row for row in CELLS if row in (*ALWAYS, "floor") or re.search(arguments.cells, row)]

    compile_kernels(rows)
    results: Results = {}
    for size in arguments.sizes:
        results |= measure_size(size, rows, arguments.seed)

    print(f"Seconds (gigabytes) on logs of seed {arguments.seed}", *tables(results), "", sep="\n")
    found = list(checks(results))
    for what, value, limit in found:
        print(f"{what}: {value:.2f} (at most {limit}){' MISSED' * (value > limit)}")
    sys.exit(any(value > limit for _, value, limit in found))


if __name__ == "__main__":
    main()
