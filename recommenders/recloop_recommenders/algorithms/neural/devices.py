"""Where the arithmetic runs."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager

import llvmlite.binding
import numba
import numpy as np
import torch

from recloop_recommenders.algorithms.neural.cpu import products
from recloop_schemas.errors import RecloopError


def describe(device: torch.device) -> str:
    """What the last digits of a result depend on."""
    if device.type == "cuda":
        kind = torch.cuda.get_device_name(device)
    else:
        kind = f"{platform.machine()} {llvmlite.binding.get_host_cpu_name()}"
        kind += f" {torch.backends.cpu.get_cpu_capability()} {products.precision()}"
    return f"{kind}, torch {torch.__version__}, numpy {np.__version__}, numba {numba.__version__}"


@contextmanager
def computing() -> Iterator[None]:
    """Run torch on one thread whatever the environment says, and explain a lack of memory."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # torch's CPU allocator has no exception class of its own.
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or "DefaultCPUAllocator" in str(error):
            raise RecloopError(
                "the neural model ran out of memory: free some and resume, or run again with a smaller "
                "algorithm.batch_size, algorithm.negatives or algorithm.units"
            ) from error
        raise
    finally:
        torch.set_num_threads(before)


def room_on_cards(need: float) -> list[int]:
    """A card's number for each run of `need` bytes that fits, in an order that uses all cards alike."""
    fits = [int(torch.cuda.mem_get_info(card)[0] // need) for card in range(torch.cuda.device_count())]
    return [card for turn in range(max(fits, default=0)) for card, runs in enumerate(fits) if turn < runs]
