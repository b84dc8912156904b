"""Launching steps on a device."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from numpy.typing import NDArray

TrainingStep: TypeAlias = Callable[..., None]
"""Takes tensors, and changes only tensors that were made before it first ran."""

WARM_UP_STEPS = 3


def launcher(step: TrainingStep, device: torch.device) -> Callable[[Sequence[NDArray[Any]]], None]:
    """A function that runs `step` on arrays from the host."""
    if device.type == "cuda":
        return Graphs(step, device)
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
