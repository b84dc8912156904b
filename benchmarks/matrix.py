"""Every algorithm, reranker, command and interface, on synthetic logs of four sizes: `make bench`.

Prints a Markdown table of seconds and peak gigabytes. A cell that takes over the limit, or that would by its
time at a smaller size or by a neural model's own estimate, is left out.
Exits 1 if a ratio or a memory limit is missed.
"""

import argparse
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cells import CELLS, OPTIONS, announced_seconds, command
from benchmarks.measuring import RECLOOP, Measure, measure, measure_floor

# Each size with the size to predict it from, and how many times as much work it is at least.
SIZES = {
    "tenth": (["--shape=nowplaying", "--scale=0.1"], None, 1),
    "nowplaying": (["--shape=nowplaying"], "tenth", 4),
    "30music": (["--shape=30music"], "nowplaying", 1),
    "tenfold": (["--shape=nowplaying", "--scale=10"], "nowplaying", 9),
}
# (cell, the cell it is compared with, the highest ratio), at the size of #nowplaying
RATIOS = [
    ("run", "floor", 1.5),
    *(
        (f"run {name}", "floor", 3)
        for name in ("algorithm=cagh", "rerank=exposure", "rerank=consumption", "protocol=fitted")
    ),
    *((name, "floor", 6) for name in ("run over HTTP", "run on Kafka")),
    *((f"run {name}", "run", 2) for name in OPTIONS),
]
GIGABYTES = {"nowplaying": 3, "30music": 8, "tenfold": 12}

Results = dict[tuple[str, str], Measure | None]


def measure_size(size: str, cells: list[str], arguments: argparse.Namespace, results: Results) -> None:
    shape, smaller, factor = SIZES[size]
    with TemporaryDirectory() as scratch:
        folder, data = Path(scratch), Path(scratch, "plays.tsv")
        for cell in cells:
            known = results.get((cell, smaller), Measure(0, 0, ""))
            if cell == "generate":
                result = measure([*RECLOOP, "generate", data, *shape, f"--seed={arguments.seed}"])
            elif known is None or known.seconds * factor > arguments.limit:
                result = None
            elif cell == "floor":
                result = measure_floor(data, arguments.limit)
            elif (announced_seconds(cell, folder) or 0) > arguments.limit:
                result = None
            else:
                with command(cell, folder) as line:
                    result = measure(line, arguments.limit)
            results[cell, size] = result
            print(size, cell, spelled(result), file=sys.stderr, flush=True)


def spelled(result: Measure | None) -> str:
    return f"{result.seconds:.1f} s, {result.gigabytes:.1f} GB" if result else "over the limit"


def checks(results: Results) -> Iterator[tuple[str, float, float]]:
    """(what, measured, limit) for each target whose cells were run."""
    pairs = [
        (f"{cell} / {other}", (cell, "nowplaying"), (other, "nowplaying"), limit)
        for cell, other, limit in RATIOS
    ]
    for what, first, second, limit in [
        *pairs,
        ("tenfold / nowplaying", ("run", "tenfold"), ("run", "nowplaying"), 12),
        (
            "fitted, nowplaying / tenth",
            ("run protocol=fitted", "nowplaying"),
            ("run protocol=fitted", "tenth"),
            12,
        ),
    ]:
        if first in results and (yardstick := results.get(second)):
            yield what, (results[first] or Measure(float("inf"), 0, "")).seconds / yardstick.seconds, limit
    for size, limit in GIGABYTES.items():
        if result := results.get(("run", size)):
            yield f"GB at {size}", result.gigabytes, limit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--cells", default="", metavar="REGEX", help="only these, besides the plain run")
    parser.add_argument("--limit", type=float, default=600, metavar="SECONDS")
    parser.add_argument(
        "--seed", type=int, default=random.randrange(10**6), help="of the logs; a new one by default"
    )
    arguments = parser.parse_args()
    cells = [cell for cell in CELLS if cell == "run" or re.search(arguments.cells, cell)]

    with TemporaryDirectory() as scratch:  # Fills numba's cache.
        measure([*RECLOOP, "generate", Path(scratch, "plays.tsv"), "--sessions=200"])
        for cell in ("run", *(cell for cell in cells if "=" in cell and "share" not in cell)):
            with command(cell, Path(scratch)) as line:
                measure([*line, "--rounds=3"])
    results: Results = {}
    cells = ["generate", "floor", *cells]
    for size in arguments.sizes:
        measure_size(size, cells, arguments, results)

    print(
        f"Logs of seed {arguments.seed}\n\n"
        f"| | {' | '.join(arguments.sizes)} |\n|---{'|---' * len(arguments.sizes)}|"
    )
    for cell in cells:
        print(f"| {cell} | {' | '.join(spelled(results[cell, size]) for size in arguments.sizes)} |")
    found = list(checks(results))
    print("", *(f"{what}: {value:.2f} (at most {limit})" for what, value, limit in found), sep="\n")
    sys.exit(any(value > limit for _, value, limit in found))


if __name__ == "__main__":
    main()
