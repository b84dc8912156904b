"""Numbered tasks in phases, which threads take as they get to them. A phase starts when the last has ended.

A phase can be over in 50 microseconds, too soon to put a thread to sleep and wake it. So a thread that waits
offers its core to others and looks again. It holds no task meanwhile, and delays nobody if it loses the core.
"""

from typing import Any

from numba import types

from recloop_recommenders.algorithms.neural.cpu.matrices import CELL, Matrix, pointer
from recloop_recommenders.algorithms.neural.cpu.simd import INT, builtin, call
from recloop_recommenders.compiled import inner_kernel
from recloop_schemas.data.arrays import Int64s

TAKEN, DONE = 0, 1
"""The rows of the counters, which start at 0."""
LOOKS_PER_YIELD = 2000


@inner_kernel
def take_task(counters: Matrix, phases: Int64s, steps: int) -> tuple[int, int, int]:
    """The step, phase and number of a task that is now this thread's. The step is `steps` when none is left.

    `phases` has where each phase starts among a step's tasks, and then their number.
    """
    looks = 0
    while True:
        task = _read(counters, TAKEN, 0)
        step, at, phase = task // phases[-1], task % phases[-1], 0
        while at >= phases[phase + 1]:
            phase += 1
        is_open = _read(counters, DONE, 0) >= task - at + phases[phase]
        if step == steps or (is_open and _take(counters, TAKEN, 0, task)):
            return step, phase, at - phases[phase]
        looks += 1
        if looks % LOOKS_PER_YIELD == 0:
            _yield_core()


@inner_kernel
def finish_task(counters: Matrix) -> None:
    _increment(counters, DONE, 0)


@builtin(types.int64, *CELL)
def _read(builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    return builder.sext(
        builder.load_atomic(pointer(builder, matrix, row, column, INT), "acquire", 4), row.type
    )


@builtin(types.boolean, *CELL, types.int32)
def _take(builder: Any, counters: Any, row: Any, column: Any, task: Any) -> Any:
    """Move the counter on if it still stands at `task`, and say whether it did."""
    counter = pointer(builder, counters, row, column, INT)
    return builder.extract_value(builder.cmpxchg(counter, task, builder.add(task, INT(1)), "seq_cst"), 1)


@builtin(types.none, *CELL)
def _increment(builder: Any, matrix: Any, row: Any, column: Any) -> None:
    builder.atomic_rmw("add", pointer(builder, matrix, row, column, INT), INT(1), "seq_cst")


@builtin(types.none)
def _yield_core(builder: Any) -> None:
    call(builder, "sched_yield", INT)
