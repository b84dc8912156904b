"""How kernels are compiled: cached on disk, and free of the GIL so that Kafka's heartbeats go on.

numba's cache watches only a kernel's own file. After editing a kernel that others call, delete the
`__pycache__` folders.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

prange: Callable[..., range] = numba.prange


def kernel(function: F) -> F:
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inline_kernel(function: F) -> F:
    """For small steps of an inner loop, where a call's reference counting would cost more than the step."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", inline="always")(function))


def parallel_kernel(function: F) -> F:
    """Call it from one thread at a time: numba's fallback thread pool aborts otherwise."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", parallel=True)(function))


def lanes(rows: int) -> int:
    """How many threads to deal `rows` out to. Each has scratch space of its own, so few rows get one."""
    return max(1, min(int(numba.get_num_threads()), rows // 16))
