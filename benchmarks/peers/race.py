"""What all runners share: the validation split, the measure of accuracy and the stopwatch."""

import argparse
import contextlib
import json
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
import torch

VALIDATION_SESSIONS = 2500
CUTOFF = 20
CHECKS = 15
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}

Scorer = Callable[[torch.Tensor], torch.Tensor]
"""From (queries, length) items to (queries, items) scores."""


@dataclass(frozen=True)
class Split:
    """Items are numbered in order of first play, which is how cornac numbers them."""

    train: list[list[int]]
    validation: list[list[int]]
    items: int

    @classmethod
    def read(cls, path: str) -> "Split":
        plays = pd.read_csv(path, sep="\t").sort_values("Time", kind="stable")
        held_out = plays.SessionId.isin(plays.SessionId.unique()[-VALIDATION_SESSIONS:])
        train = plays[~held_out].sort_values("SessionId", kind="stable")
        known = pd.Index(train.ItemId.unique())

        def sessions(rows: pd.DataFrame) -> list[list[int]]:
            rows = rows.assign(item=known.get_indexer(rows.ItemId)).query("item >= 0")
            return list(rows.groupby("SessionId")["item"].agg(list))

        return cls(sessions(train), [s for s in sessions(plays[held_out]) if len(s) > 1], len(known))

    @torch.no_grad()
    def hit_rate(self, score: Scorer) -> float:
        """HR@20 over every prefix of the validation sessions, with the whole catalogue ranked."""
        hits = []
        for length in range(2, max(map(len, self.validation)) + 1):
            rows = torch.tensor([s[:length] for s in self.validation if len(s) >= length])
            for block in rows.split(64):
                scores = score(block[:, :-1])[:, : self.items]
                hits.append((scores.topk(CUTOFF).indices == block[:, -1:]).any(1))
        return torch.cat(hits).float().mean().item()


class OutOfTimeError(Exception):
    """Ends a runner's training loop from within."""


class Race:
    """Times training, and stops the clock at even intervals to print the validation HR@20 as JSON."""

    def __init__(self) -> None:
        parser = argparse.ArgumentParser()
        parser.add_argument("data")
        parser.add_argument("model")
        parser.add_argument("--seconds", type=float, required=True)
        parser.add_argument("--threads", type=int, required=True)
        parser.add_argument("--clock", choices=CLOCKS, required=True)
        parser.add_argument("--checks", type=int, default=CHECKS)
        parser.add_argument("--batch-size", type=int)
        parser.add_argument("--goal", type=float, default=1, help="stop on reaching this HR@20")
        self.arguments = parser.parse_args()
        torch.set_num_threads(self.arguments.threads)
        self.split = Split.read(self.arguments.data)
        self._clock = CLOCKS[self.arguments.clock]
        self._spent, self._checks = 0.0, 0

    def run(self, train: Callable[[], Any], hit_rate: Callable[[], float]) -> None:
        """`train` must call `tick` between its steps."""
        self._hit_rate, self._resumed = hit_rate, self._clock()
        with contextlib.suppress(OutOfTimeError):
            train()
            self._check()

    def tick(self) -> None:
        due = self.arguments.seconds * (self._checks + 1) / self.arguments.checks
        if self._spent + self._clock() - self._resumed >= due:
            self._check()

    def ticking(self, batches: Iterable[Any]) -> Iterator[Any]:
        for batch in batches:
            self.tick()
            yield batch

    def _check(self) -> None:
        self._spent += self._clock() - self._resumed
        self._checks += 1
        hit_rate = self._hit_rate()
        print(json.dumps({"seconds": round(self._spent, 1), "hr": round(hit_rate, 4)}), flush=True)
        if self._spent >= self.arguments.seconds or hit_rate >= self.arguments.goal:
            raise OutOfTimeError
        self._resumed = self._clock()
