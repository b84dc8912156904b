"""Where the arithmetic runs."""

import platform
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import llvmlite.binding  # type: ignore[import-untyped]
import numba
import numpy as np
import torch
from numpy.typing import NDArray

from recloop_recommenders.algorithms.neural import precision
from recloop_schemas.errors import RecloopError

TrainingStep: TypeAlias = Callable[..., None]
"""Takes tensors, and changes only tensors that were made before it first ran."""

WARM_UP_STEPS = 3


def describe(device: torch.device) -> str:
    """What the last digits of a result depend on."""
    if device.type == "cuda":
        kind = torch.cuda.get_device_name(device)
    else:
        kind = f"{platform.machine()} {llvmlite.binding.get_host_cpu_name()}"
        kind += (
            f" {torch.backends.cpu.get_cpu_capability()} {str(precision.CPU_PRODUCTS).removeprefix('torch.')}"
        )
    return f"{kind}, torch {torch.__version__}, numpy {np.__version__}, numba {numba.__version__}"


@contextmanager
def computing(threads: int) -> Iterator[None]:
    """Run torch on so many threads whatever the environment says, and explain a lack of memory."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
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


def launcher(step: TrainingStep, device: torch.device) -> Callable[[Sequence[NDArray[Any]]], None]:
    """A function that runs `step` on arrays from the host."""
    if device.type == "cuda":
        return Graphs(step, device)
    # glibc gives freed memory back at once, to fault it in again in the next step, until it has seen a larger
    # block freed. It learns from blocks of up to 32 MB. This saves up to a third of the time.
    np.empty(31 << 20, np.uint8)
    return lambda arrays: step(*map(torch.from_numpy, arrays))


class Graphs:
    """Runs a step as a CUDA graph once its shapes have recurred, saving the launch of each small kernel."""

    def __init__(self, step: TrainingStep, device: torch.device) -> None:
        self._step, self._device = step, device
        self._seen: Counter[Any] = Counter()
        self._graphs: dict[Any, tuple[torch.cuda.CUDAGraph, list[torch.Tensor]]] = {}
        self._side = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
        # No step leaves anything in the pool, so all graphs can share it in any order.
        self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, arrays: Sequence[NDArray[Any]]) -> None:
        shapes = tuple(array.shape for array in arrays)
        with torch.cuda.device(self._device):
            if shapes in self._graphs:
                graph, tensors = self._graphs[shapes]
                for tensor, array in zip(tensors, arrays, strict=True):
                    tensor.copy_(torch.from_numpy(array), non_blocking=True)
                graph.replay()
                return
            tensors = [torch.tensor(array, device=self._device) for array in arrays]
            self._seen[shapes] += 1
            if self._seen[shapes] <= WARM_UP_STEPS:
                self._warm_up(tensors)
                return
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, self._pool, self._side, capture_error_mode="thread_local"):
                self._step(*tensors)
            self._graphs[shapes] = graph, tensors
            graph.replay()  # Capturing ran nothing.

    def _warm_up(self, tensors: list[torch.Tensor]) -> None:
        """A real step on the stream that will capture, where cuBLAS and autograd then set themselves up."""
        main = torch.cuda.current_stream()
        self._side.wait_stream(main)
        with torch.cuda.stream(self._side):
            self._step(*tensors)
        main.wait_stream(self._side)


def room_on_cards(need: float) -> list[int]:
    """A card's number for each run of `need` bytes that fits, in an order that uses all cards alike."""
    fits = [int(torch.cuda.mem_get_info(card)[0] // need) for card in range(torch.cuda.device_count())]
    return [card for turn in range(max(fits, default=0)) for card, runs in enumerate(fits) if turn < runs]
