"""What the live view costs: a run with and without a watcher, and each page of the finished run.

Exits 1 if watching slows the run by over 10%, the first page takes over 5 s, or a later one over 1 s.
"""

import argparse
import re
import statistics
import sys
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

import recloop
from benchmarks.measuring import RECLOOP, measure, server


def watch(client: httpx.Client, stop: threading.Event, editions: set[str]) -> None:
    """As the page's script does."""
    shown = None
    while not stop.wait(1):
        if client.get("/progress").headers["edition"] != shown:
            editions.add(shown := re.search(r'data-edition="(\w+)"', client.get("/").text)[1])


def seconds_of_run(command: list[object], *, watched: bool) -> float:
    with TemporaryDirectory() as out, server(*RECLOOP, "view", out) as address:
        stop, editions = threading.Event(), set()
        with httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=60) as client:
            watcher = threading.Thread(target=watch, args=(client, stop, editions))
            if watched:
                watcher.start()
            seconds = measure([*command, f"--out={out}"]).seconds
            stop.set()
            if watched:
                watcher.join()
    print(f"{seconds:.1f} s" + f", with {len(editions)} updates of the page" * watched, flush=True)
    return seconds


def seconds_of_pages(run: str) -> dict[str, float]:
    item, artist, *_ = recloop.sql(run, "from items order by plays desc limit 1").iloc[0]
    (listener,) = recloop.sql(run, "select max(session_id) as id from history where split = 'train'").id
    pages = {
        "The report, first load": ("/", {}),
        "A search": ("/search", {"q": item[:2]}),
        "A track": ("/track", {"id": item}),
        "An artist": ("/artist", {"id": artist}),
        "A listener": ("/listener", {"id": listener}),
        "The report again": ("/", {}),
    }
    seconds = {}
    with server(*RECLOOP, "view", run) as address:
        for name, (path, query) in pages.items():
            began = time.perf_counter()
            httpx.get(f"http://{address}{path}", params=query, trust_env=False, timeout=60).raise_for_status()
            seconds[name] = time.perf_counter() - began
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other arguments go to `recloop run`.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--pairs", type=int, default=3)
    arguments, others = parser.parse_known_args()
    command = [*RECLOOP, "run", arguments.data, "--quiet", *others]
    with TemporaryDirectory() as out:
        measure([*command, f"--out={out}"])
        first, *later = (pages := seconds_of_pages(out)).values()
    for name, seconds in pages.items():
        print(f"{name}: {seconds:.2f} s")
    ratios = [
        seconds_of_run(command, watched=True) / seconds_of_run(command, watched=False)
        for _ in range(arguments.pairs)
    ]
    print(f"Watched, the run takes {(ratio := statistics.median(ratios or [1])):.2f} times as long")
    sys.exit(ratio > 1.1 or first > 5 or max(later) > 1)


if __name__ == "__main__":
    main()
