"""A plug-in that fails on demand."""

import os
import signal
from pathlib import Path

import numpy as np


class Fragile:
    """Recommends the first items. While the file `switch` exists, it dies or raises instead."""

    def __init__(self, switch, fault=None):
        self.fault = Path(switch).exists() and fault

    def fit(self, log):
        if self.fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault:
            raise ValueError("no luck")

    def recommend(self, queries, length):
        return np.tile(np.arange(length), (len(queries), 1))
