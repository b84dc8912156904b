"""What a run costs on Kafka, service by service, with a new local broker on the same cores.

Exits 1 if the digest is not the embedded one, or if the run takes over 1.6 times as long as the floor.
"""

import argparse
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.measuring import RECLOOP, measure, measure_floor, server
from recloop_streams.folder import RunFolder
from tools import broker


def processor_seconds() -> dict[tuple[str, int], float]:
    """Used so far by each process that this one has started, directly or not."""
    used = {}
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, IndexError):
            words = process.cmdline()
            name = (
                "broker"
                if words[0] == "java"
                else words[words.index("service") + 1]
                if "service" in words
                else "command"
            )
            used[name, process.pid] = sum(process.cpu_times()[:2])
    return used


def run_on_kafka(command: list[object]) -> tuple[float, Counter[str]]:
    """The wall time, and the processor time of each service."""
    before, used, began = processor_seconds(), {}, time.perf_counter()
    with subprocess.Popen(list(map(str, command))) as process:
        while process.poll() is None:
            used |= processor_seconds()
            time.sleep(0.2)
    if process.returncode:
        sys.exit(process.returncode)
    services: Counter[str] = Counter()
    for key, seconds in used.items():
        services[key[0]] += seconds - before.get(key, 0)
    return time.perf_counter() - began, services


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other arguments go to `recloop run`.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--replicas", type=int, default=1)
    arguments, others = parser.parse_known_args()
    run = [*RECLOOP, "run", arguments.data, "--quiet", *others]
    with TemporaryDirectory() as scratch:
        here, there, topics = (Path(scratch, name) for name in ("embedded", "kafka", "topics"))
        embedded = measure([*run, f"--out={here}"])
        with server(sys.executable, broker.__file__, "--data", topics) as address:
            seconds, services = run_on_kafka(
                [*run, f"--out={there}", f"--broker={address}", f"--replicas={arguments.replicas}"]
            )
        folder = RunFolder(there)
        blocks = sum(map(folder.schedule.blocks, folder.closed()))
        same = folder.digest() == RunFolder(here).digest()
        size = sum(file.stat().st_size for file in topics.rglob("*.log"))

    print(f"On Kafka {seconds:.1f} s, embedded {embedded.seconds:.1f} s; same digest: {same}")
    print(f"{blocks:,} blocks, {size / 1e6:,.0f} MB on the broker, {size / blocks / 1e3:.0f} kB a block\n")
    print("| Process | Processor seconds | Milliseconds a block |\n|---|---|---|")
    for name, used in services.most_common():
        print(f"| {name} | {used:.1f} | {1000 * used / blocks:.2f} |")
    floor = measure_floor(arguments.data).seconds
    print(f"\nFloor {floor:.1f} s; on Kafka {(ratio := seconds / floor):.2f} times that (at most 1.6)")
    sys.exit(not same or ratio > 1.6)


if __name__ == "__main__":
    main()
