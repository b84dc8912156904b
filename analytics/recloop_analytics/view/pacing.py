"""Keeping a watcher's work small beside that of the run which it watches."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Paced(Generic[T]):
    """A result that is computed anew only after a rest of `rest` times the processor time that it took."""

    def __init__(self, compute: Callable[[], T], rest: float) -> None:
        self._compute, self._rest, self._lock = compute, rest, threading.Lock()
        self._due = 0.0

    def get(self, *, now: bool = False) -> T:
        with self._lock:
            if now or time.monotonic() >= self._due:
                began = time.process_time()
                self._result = self._compute()
                self._due = time.monotonic() + self._rest * (time.process_time() - began)
            return self._result
