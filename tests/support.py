"""Small logs, and ways to run recloop on them."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pandas as pd

import recloop

COMMAND = [sys.executable, "-m", "recloop"]


def made_up_log(sessions=90, items=110, seed=0, first=0):
    """Sessions that keep to a stretch of the catalogue, with repeats, single plays and interleaved times."""
    rng = np.random.default_rng(seed)
    rows = []
    for session in range(first, first + sessions):
        centre, start = int(rng.random() ** 2 * items), 20 * session + int(rng.integers(200))
        for position in range(rng.integers(1, 13)):
            item = (centre + int(rng.geometric(0.07))) % items
            rows.append((session, item, start + 10 * position, item // 5))
    log = pd.DataFrame(rows, columns=["SessionId", "ItemId", "Time", "ArtistId"])
    return log.assign(UserId=log["SessionId"] // 3)


TRAIN, TEST = made_up_log(), made_up_log(12, items=120, seed=1, first=1000)
TEST["UserId"] = 24 + TEST["SessionId"] % 12  # Half of them have a past.


def run(out, settings=None, rounds=6, **arguments):
    """A small run in three blocks. Returns its metrics."""
    settings = {"block_size": 32} | (settings or {})
    return recloop.run(TRAIN, out, test=TEST, rounds=rounds, settings=settings, quiet=True, **arguments)


def digest(folder):
    return recloop.status(folder).digest[0]


def command(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )


@contextmanager
def viewing(*folders):
    command = [*COMMAND, "view", *folders, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process.stderr.readline().split()[-1]
        finally:
            process.kill()
        assert process.stderr.read() == ""
