"""A training step in four phases, each cut into tasks for any number of threads.

Every number is computed by one task, in an order that does not depend on the cut. So neither does the result.
"""

from typing import NamedTuple

import numpy as np

from recloop_recommenders.algorithms.neural.batches import FRESH, Steps
from recloop_recommenders.algorithms.neural.cpu.interpreter import find_layer_gradient, run_tape
from recloop_recommenders.algorithms.neural.cpu.matrices import (
    ROWS_AHEAD,
    Matrix,
    Singles,
    clear,
    copy_row,
    prefetch_row,
    rows_of,
)
from recloop_recommenders.algorithms.neural.cpu.objectives import (
    Scoring,
    StepItems,
    find_candidate_gradients,
    pack_candidates,
    rank_targets,
)
from recloop_recommenders.algorithms.neural.cpu.products import Workspace, pack, pack_transposed
from recloop_recommenders.algorithms.neural.cpu.tape import Share, Tape, layer_of, value_of
from recloop_recommenders.algorithms.neural.cpu.tasks import Tasks, finish_task, take_task
from recloop_recommenders.algorithms.neural.cpu.updates import Rule, part_of, update_items, update_row
from recloop_recommenders.algorithms.neural.objective import Rivals
from recloop_recommenders.compiled import inner_kernel, kernel
from recloop_schemas.data.arrays import Int32s, Int64s

PREPARE, ENCODE, DERIVE, UPDATE = range(4)


class SharedState(NamedTuple):
    """What the threads share."""

    tape: Tape
    scoring: Scoring
    inputs: Matrix  # the table that items enter by, which may be the one that they are scored by
    to_rows: Matrix  # a gradient for each of a step's items
    slots: Int32s  # a cell for each item
    memories: tuple[
        tuple[float, float], ...
    ]  # the momentum and decay of the items' optimiser, and the layers'
    tasks: Tasks


class Scratch(NamedTuple):
    """What each thread has for itself."""

    thread: int
    space: Workspace
    gathered: Matrix
    work: Matrix
    own: Int32s


@kernel
def item_rows(steps: Steps, parts: int) -> Int32s:
    """For each step, its inputs, then its targets, and then its negatives.

    Those are in order of so many `parts` of the catalogue, so that one thread gathers and updates an item.
    """
    batches, negatives = steps.batches, steps.negatives.shape[1]
    sizes = np.diff(batches.offsets)
    rows = np.empty((len(sizes), 2 * sizes.max() + negatives), np.int32)
    for step, plays in enumerate(sizes):
        for play in range(plays):
            rows[step, play] = batches.inputs[batches.offsets[step] + play]
            rows[step, plays + play] = batches.targets[batches.offsets[step] + play]
        places = np.zeros(parts + 1, np.int64)
        for item in steps.negatives[step]:
            places[part_of(item, parts) + 1] += 1
        places = 2 * plays + np.cumsum(places)
        for item in steps.negatives[step]:
            rows[step, places[part_of(item, parts)]] = item
            places[part_of(item, parts)] += 1
    return rows


@kernel
def train(
    shared: SharedState, steps: Steps, all_rows: Int32s, counters: Matrix, scratch: Scratch, loss: Singles
) -> None:
    """Take part in making the `steps`, which give each play its `loss`."""
    tape, scoring, phases, layers = shared.tape, shared.scoring, shared.tasks.phases, len(shared.tape.layers)
    batches, in_batch = steps.batches, scoring.objective.rivals == Rivals.IN_BATCH
    while True:
        step, phase, task = take_task(shared.tasks, counters, scratch.thread, len(batches.lengths))
        if step == len(batches.lengths):
            return
        first, tasks = batches.offsets[step], phases[phase + 1] - phases[phase]
        batch = Share(0, batches.offsets[step + 1] - first, batches.lengths[step])
        rows = all_rows[step, : 2 * batch.plays + steps.negatives.shape[1]]
        items = StepItems(rows, batch.plays, batch.plays * (1 if in_batch else 2))

        if phase == PREPARE and task < layers:
            _pack_layer(tape, task, scratch.space)
        elif phase == PREPARE and task == layers:
            _carry_states(tape, batches.carry[first : first + batch.plays])
        elif phase == PREPARE:
            pack_candidates(scoring, items, task - layers - 1, scratch.space, scratch.gathered)
        elif phase == ENCODE:
            sessions = batch.plays // batch.length
            start = sessions * task // tasks * batch.length
            stop = sessions * (task + 1) // tasks * batch.length
            share = Share(start, stop - start, batch.length)
            _encode_and_rank(shared, items, share, steps.windows[first + start :], scratch, loss[first:])
        elif phase == DERIVE and task < layers:
            find_layer_gradient(tape, task, batch, scratch.space)
            layer, rule = layer_of(tape.layers, task), Rule(steps.rates[step, 1], *shared.memories[1])
            for row in range(layer.state.rows):
                update_row(layer.state, row, layer.gradient, row, rule)
        elif phase == DERIVE:
            encoded = value_of(tape.values, tape.operations[-1]["out"], batch).data
            find_candidate_gradients(scoring, items, task - layers, encoded, shared.to_rows, scratch.space)
        else:
            rule, apart = Rule(steps.rates[step, 0], *shared.memories[0]), 0
            if shared.inputs.address != scoring.table.address:
                apart, to_inputs = batch.plays, value_of(tape.values, 0, batch).gradient
                update_items(
                    shared.inputs, rows[:apart], to_inputs, rule, task, tasks, shared.slots, scratch.own
                )
            to_rows = rows_of(shared.to_rows, apart, len(rows))
            update_items(scoring.table, rows[apart:], to_rows, rule, task, tasks, shared.slots, scratch.own)
        finish_task(counters)


@inner_kernel
def _pack_layer(tape: Tape, number: int, space: Workspace) -> None:
    if tape.links[number]["source"] >= 0:
        layer = layer_of(tape.layers, number)
        pack(layer.state, layer.factor, space.per_cell)
        pack_transposed(layer.state, layer.transposed, space)


@inner_kernel
def _carry_states(tape: Tape, carry: Int64s) -> None:
    for lane in range(len(carry) if tape.carried.rows else 0):
        if carry[lane] == FRESH:
            clear(rows_of(tape.state, lane, 1))
        else:
            copy_row(tape.state, lane, tape.carried, carry[lane])


@inner_kernel
def _encode_and_rank(
    shared: SharedState, items: StepItems, share: Share, windows: Int64s, scratch: Scratch, loss: Singles
) -> None:
    """Take a share of the sessions through the network and the loss, and back."""
    tape, inputs = shared.tape, items.rows[share.first :]
    played = value_of(tape.values, 0, share)
    encoded = value_of(tape.values, tape.operations[-1]["out"], share)
    for play in range(share.plays):
        prefetch_row(shared.inputs, inputs[min(play + ROWS_AHEAD, share.plays - 1)])
        copy_row(played.data, play, shared.inputs, inputs[play])
    clear(played.gradient)
    run_tape(tape, share, windows, scratch.space, False)
    to_targets = rows_of(shared.to_rows, items.plays + share.first, share.plays)
    rank_targets(shared.scoring, items, share, played, encoded, to_targets, scratch.space, scratch.work, loss)
    run_tape(tape, share, windows, scratch.space, True)
    if shared.inputs.address == shared.scoring.table.address:
        for play in range(share.plays):
            copy_row(shared.to_rows, share.first + play, played.gradient, play)
