"""Plug-ins that are slow or fickle on purpose. The services import them by name."""

import ctypes
import os
import signal
import time
from pathlib import Path

import numpy as np

from recloop_listeners.choice_models import Uniform
from recloop_schemas.settings.choice_models import UniformSettings

PACE = "RECLOOP_TEST_PACE"


def held_back():
    """Whether the file that the test has named exists."""
    return PACE in os.environ and Path(os.environ[PACE]).exists()


class PacedChoice:
    """Keeps rounds open long enough for a fault to land in one."""

    def choose(self, playlists, slots, keys):
        time.sleep(0.1 * held_back())
        return Uniform(UniformSettings()).choose(playlists, slots, keys, None)


class Neighbours:
    """The items after the seed, moved on by the size of the log, so that each night shows."""

    def fit(self, log):
        self.items, self.shift = len(log.catalogue), int(log.sessions.values.sum())

    def recommend(self, queries, length):
        seeds = queries.sessions.values[queries.sessions.offsets[1:] - 1]
        return (seeds[:, None] + np.arange(length) + self.shift) % self.items


class SlowNeighbours(Neighbours):
    """The first to reach night 1 holds the GIL until the group has evicted it, then trains on."""

    def fit(self, log):
        if log.night == 1 and held_back():
            Path(os.environ[PACE]).unlink()
            ctypes.PyDLL(None).sleep(8)
            time.sleep(10)
        super().fit(log)


class Fickle(Neighbours):
    personal = True

    def recommend(self, queries, length):
        return (super().recommend(queries, length) + np.random.default_rng().integers(1000)) % self.items


class OpenlyFickle(Fickle):
    deterministic = False


class Crashing(Neighbours):
    def fit(self, log):
        signal.raise_signal(signal.SIGKILL)


class LeastExposed:
    def rerank(self, pool, length, context):
        if context.exposure is None:
            return pool[:, :length]
        order = np.argsort(np.where(pool < 0, np.inf, context.exposure[pool]), axis=1, kind="stable")
        return np.take_along_axis(pool, order, axis=1)[:, :length]


class Unheard:
    """Plays the first items that the listener has neither played before nor has in their real session."""

    def choose(self, playlists, slots, keys, context):
        heard = np.hstack([context.history(), context.played()])
        new = (playlists >= 0) & (playlists[:, :, None] != heard[:, None]).all(axis=2)
        return new & (new.cumsum(axis=1) <= slots[:, None] - context.rounds_done % 2)


class Gated(PacedChoice):
    """Is asked as often as the file that the test has named has bytes, and then waits for more."""

    asked = 0

    def choose(self, playlists, slots, keys):
        self.asked += 1
        while self.asked > Path(os.environ["RECLOOP_TEST_GATE"]).stat().st_size:
            time.sleep(0.05)
        return super().choose(playlists, slots, keys)
