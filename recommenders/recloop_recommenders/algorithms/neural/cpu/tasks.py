"""Tasks in phases, shared among threads. A phase starts when the last has ended.

Each task has a home thread, whose cache has its data from the step before. A thread with no task of its own
left takes another's. A phase can be over in 50 microseconds, too soon to put a thread to sleep and wake it.
So one that waits offers its core to others and looks again. It holds no task meanwhile, and delays nobody.
"""

from typing import Any, NamedTuple

from numba import types

from recloop_recommenders.algorithms.neural.cpu.matrices import CELL, Matrix, pointer
from recloop_recommenders.algorithms.neural.cpu.simd import INT, builtin, call
from recloop_recommenders.compiled import inner_kernel
from recloop_schemas.data.arrays import Int64s

LOOKS_PER_YIELD = 2000


class Tasks(NamedTuple):
    """Those of one step."""

    phases: Int64s  # where each starts among the tasks, and then their number
    homes: Int64s  # a thread for each task


@inner_kernel
def take_task(tasks: Tasks, counters: Matrix, thread: int, steps: int) -> tuple[int, int, int]:
    """The step, phase and number of a task that is now this thread's. The step is `steps` when none is left.

    `counters` has a row for each task, with the steps in which it was taken, and a last with the tasks done.
    """
    phases, looks = tasks.phases, 0
    while True:
        done = _read(counters, phases[-1], 0)
        step, phase = done // phases[-1], 0
        while done % phases[-1] >= phases[phase + 1]:
            phase += 1
        if step == steps:
            return step, 0, 0
        for task in range(phases[phase], phases[phase + 1]):
            if tasks.homes[task] == thread and _take_if_free(counters, task, step):
                return step, phase, task - phases[phase]
        for task in range(phases[phase + 1] - 1, phases[phase] - 1, -1):
            if _take_if_free(counters, task, step):
                return step, phase, task - phases[phase]
        while _read(counters, phases[-1], 0) < step * phases[-1] + phases[phase + 1]:
            looks += 1
            if looks % LOOKS_PER_YIELD == 0:
                _yield_core()


@inner_kernel
def finish_task(counters: Matrix) -> None:
    _increment(counters, counters.rows - 1, 0)


@inner_kernel
def _take_if_free(counters: Matrix, task: int, step: int) -> bool:
    return bool(_read(counters, task, 0) == step and _take(counters, task, 0, step))


@builtin(types.int64, *CELL)
def _read(builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    return builder.sext(
        builder.load_atomic(pointer(builder, matrix, row, column, INT), "acquire", 4), row.type
    )


@builtin(types.boolean, *CELL, types.int32)
def _take(builder: Any, counters: Any, row: Any, column: Any, step: Any) -> Any:
    """Move the counter on if it still stands at `step`, and say whether it did."""
    counter = pointer(builder, counters, row, column, INT)
    return builder.extract_value(builder.cmpxchg(counter, step, builder.add(step, INT(1)), "seq_cst"), 1)


@builtin(types.none, *CELL)
def _increment(builder: Any, matrix: Any, row: Any, column: Any) -> None:
    builder.atomic_rmw("add", pointer(builder, matrix, row, column, INT), INT(1), "seq_cst")


@builtin(types.none)
def _yield_core(builder: Any) -> None:
    call(builder, "sched_yield", INT)
