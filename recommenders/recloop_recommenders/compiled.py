"""How kernels are compiled: cached on disk, and free of the GIL so that Kafka's heartbeats go on."""

import hashlib
import re
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

from recloop_schemas.data.arrays import Int64s

F = TypeVar("F", bound=Callable[..., Any])

THREADS: int = numba.config.NUMBA_NUM_THREADS
"""The cores that this process may use, unless the variable NUMBA_NUM_THREADS says otherwise."""
MIN_SPAN = 32

_own = threading.local()


def kernel(function: F) -> F:
    return _cached(function)


def inline_kernel(function: F) -> F:
    """For small steps of an inner loop, where a call's reference counting would cost more than the step."""
    return _cached(function, inline="always")


def inner_kernel(function: F) -> F:
    """A function that only kernels call. It compiles sooner than a `kernel`, and is cached with them.

    It cannot make arrays, and so need not count references to those that it is given.
    """
    return cast(F, register_jitable(error_model="numpy", _nrt=False)(function))


def _cached(function: F, **options: str) -> F:
    """numba notices changes only to a kernel's own file, so after an upgrade it could run old callees.

    It names its cache files after the function, and so the name gets a hash of all the source behind it.
    """
    function.__qualname__ += f"_{_source_hash(function.__module__)}"
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))


@cache
def _source_hash(module: str) -> str:
    """Of the module, and of those of recloop's that it imports, directly or not."""
    source = Path(str(sys.modules[module].__file__)).read_text("utf-8")
    imported = set()
    for owner, names in re.findall(r"^from (recloop_\S+) import (.*)", source, re.MULTILINE):
        is_package = hasattr(sys.modules[owner], "__path__")
        imported |= {f"{owner}.{name.split()[0]}" for name in names.split(",")} if is_package else {owner}
    hashes = map(_source_hash, sorted(imported & sys.modules.keys()))
    return hashlib.sha256("".join([source, *hashes]).encode()).hexdigest()[:8]


def thread_zeros(size: int) -> Int64s:
    """This thread's zeros, for a kernel that counts in them and sets them back.

    A new cell for each item in each call would cost the listeners times the items.
    """
    if len(getattr(_own, "zeros", ())) < size:
        _own.zeros = np.zeros(size, np.int64)
    zeros: Int64s = _own.zeros[:size]
    return zeros


@cache
def _helpers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(1, THREADS - 1), "kernel")


def in_parallel(rows: int, work: Callable[[slice], object]) -> None:
    """Call `work` on spans that cover `range(rows)`, on all cores.

    Plain threads take the spans as they get to them. OpenMP's would spin while they wait, and so starve
    the archiver, the broker and other runs on the same cores.
    """
    size = max(MIN_SPAN, -(-rows // (4 * THREADS)))
    starts = iter(range(0, rows, size))

    def drain() -> None:
        for start in starts:
            work(slice(start, min(start + size, rows)))

    helpers = [_helpers().submit(drain) for _ in range(min(THREADS, -(-rows // size)) - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
