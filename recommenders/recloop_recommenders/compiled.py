"""How kernels are compiled: cached on disk, and free of the GIL so that Kafka's heartbeats go on.

numba's cache watches only a kernel's own file. After editing a kernel that others call, delete the
`__pycache__` folders.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

THREADS: int = numba.config.NUMBA_NUM_THREADS
"""The cores that this process may use, unless the variable NUMBA_NUM_THREADS says otherwise."""
MIN_SPAN = 32


def kernel(function: F) -> F:
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inline_kernel(function: F) -> F:
    """For small steps of an inner loop, where a call's reference counting would cost more than the step."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", inline="always")(function))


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
