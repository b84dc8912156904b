"""Scores a share of a batch against its rivals, and finds the loss's gradients."""

from typing import NamedTuple

from recloop_recommenders.algorithms.neural.cpu import losses
from recloop_recommenders.algorithms.neural.cpu.attention_kernels import dot_logits
from recloop_recommenders.algorithms.neural.cpu.matrices import (
    ROWS_AHEAD,
    Matrix,
    Singles,
    add_scaled,
    claim,
    clear,
    copy_row,
    dot,
    get,
    load,
    part,
    prefetch_row,
    put,
    put_integer,
    rows_of,
    store,
    vectors,
)
from recloop_recommenders.algorithms.neural.cpu.products import (
    Workspace,
    multiply,
    multiply_transposed,
    pack,
    pack_transposed,
)
from recloop_recommenders.algorithms.neural.cpu.simd import WIDTH, Vector, first, if_equal
from recloop_recommenders.algorithms.neural.cpu.tape import Share, Value
from recloop_recommenders.algorithms.neural.objective import EXCLUDED, Loss, Objective, Rivals
from recloop_recommenders.compiled import inner_kernel
from recloop_schemas.data.arrays import Int32s

CANDIDATES_PER_BLOCK = 256


class Scoring(NamedTuple):
    """What the threads share. The candidates are the items that every play of a batch is scored against."""

    objective: Objective
    scale: float  # a play's weight in the gradients
    table: Matrix  # of the items
    factor: Matrix  # the candidates' rows, packed for products
    transposed: Matrix
    candidates: Matrix  # a row of their corrections, and a row of their numbers as int32
    scores: Matrix  # (plays, candidates and then any near scores), and later their gradients


class StepItems(NamedTuple):
    """The items of a step in one array: its inputs, its targets and its negatives."""

    rows: Int32s
    plays: int
    first_candidate: int


@inner_kernel
def pack_candidates(
    scoring: Scoring, items: StepItems, block: int, space: Workspace, gathered: Matrix
) -> None:
    """`gathered` has room for WIDTH rows of the table."""
    rows, table = items.rows[items.first_candidate :], scoring.table
    for start in range(
        block * CANDIDATES_PER_BLOCK, min((block + 1) * CANDIDATES_PER_BLOCK, len(rows)), WIDTH
    ):
        factor = part(scoring.factor, start // space.per_cell, WIDTH // space.per_cell, 0, table.columns)
        transposed = part(scoring.transposed, 0, scoring.transposed.rows, start, WIDTH)
        claim(factor)
        claim(transposed)
        for at in range(start, start + WIDTH):
            prefetch_row(table, rows[min(at + WIDTH, len(rows) - 1)])
            item = rows[min(at, len(rows) - 1)]  # The padding's scores are EXCLUDED, and its gradients 0.
            copy_row(gathered, at - start, table, item)
            is_drawn = items.first_candidate + at >= 2 * items.plays
            put(scoring.candidates, 0, at, scoring.objective.corrections[int(is_drawn), item])
            put_integer(scoring.candidates, 1, at, item)
        pack(gathered, factor, space.per_cell)
        pack_transposed(gathered, transposed, space)


@inner_kernel
def rank_targets(
    scoring: Scoring,
    items: StepItems,
    share: Share,
    played: Value,
    encoded: Value,
    to_targets: Matrix,
    space: Workspace,
    work: Matrix,
    loss: Singles,
) -> None:
    """Give each play its `loss`, and the gradients of its vector and of items that are no candidates."""
    count, objective = len(items.rows) - items.first_candidate, scoring.objective
    scores = part(scoring.scores, share.first, share.plays, 0, count)
    multiply(encoded.data, scoring.transposed, scores, False, space)
    if objective.rivals != Rivals.IN_BATCH:
        clear(to_targets)
    if objective.rivals == Rivals.SAMPLED:
        _rank_sampled(scoring, items, share, played, encoded, to_targets, work, loss)
    else:
        for play in range(share.first, share.first + share.plays):
            row = rows_of(scores, play - share.first, 1)
            for at in vectors(row):
                score = load(row, 0, at) - load(scoring.candidates, 0, at)
                store(row, 0, at, _or_excluded(losses.elu(score) if objective.elu else score, count - at))
            own = play if objective.rivals == Rivals.IN_BATCH else items.rows[items.plays + play]
            if objective.loss == Loss.BPR_MAX:
                loss[play] = losses.bpr_max(
                    row, own, objective.elu, scoring.scale, work, objective.regularisation
                )
            elif objective.loss == Loss.TOP1_MAX:
                loss[play] = losses.top1_max(row, own, objective.elu, scoring.scale, work)
            else:
                loss[play] = losses.cross_entropy(row, own, objective.elu, scoring.scale, work)
            _clear_padding(row)
    multiply(scores, scoring.factor, encoded.gradient, True, space)


@inner_kernel
def _rank_sampled(
    scoring: Scoring,
    items: StepItems,
    share: Share,
    played: Value,
    encoded: Value,
    to_targets: Matrix,
    work: Matrix,
    loss: Singles,
) -> None:
    """After the negatives, a row has the scores of its prefix and then that of its target."""
    count, length, table = len(items.rows) - items.first_candidate, share.length, scoring.table
    drawn = part(scoring.scores, share.first, share.plays, 0, count)
    start = -(-count // WIDTH) * WIDTH
    near = part(scoring.scores, share.first, share.plays, start, length + 1)
    inputs, targets = items.rows[share.first :], items.rows[items.plays + share.first :]
    dot_logits(Value(near, near), encoded, played, 1.0, length, False)
    for play in range(share.plays):
        position, target = play % length, targets[play]
        prefetch_row(table, targets[min(play + ROWS_AHEAD, share.plays - 1)])
        # The third row of `work` has the corrections, which exclude the negatives that the prefix has.
        for at in vectors(drawn):
            lowered = load(work, 2, at) if position else load(scoring.candidates, 0, at)
            lowered = if_equal(load(scoring.candidates, 1, at), inputs[play], -EXCLUDED, lowered)
            store(work, 2, at, lowered)
            store(drawn, play, at, _or_excluded(load(drawn, play, at) - lowered, count - at))
        put(work, 3, position, 0)  # The fourth marks the positions whose item came earlier as well.
        correction = scoring.objective.corrections[0, target]
        for at in range(position + 1):
            item = inputs[play - position + at]
            if at < position and item == inputs[play]:
                put(work, 3, position, 1)
            if item == target or get(work, 3, at):
                put(near, play, at, EXCLUDED)
            correction = 0 if item == target else correction
        own = start + position + 1
        row = part(scoring.scores, share.first + play, 1, 0, own + 1)
        put(row, 0, own, dot(encoded.data, play, table, target) - correction)
        last = own - own % WIDTH
        store(row, 0, last, _or_excluded(load(row, 0, last), own + 1 - last))
        loss[share.first + play] = losses.cross_entropy(row, own, False, scoring.scale, work)
        _clear_padding(rows_of(drawn, play, 1))
        add_scaled(encoded.gradient, play, get(row, 0, own), table, target)
        add_scaled(to_targets, play, get(row, 0, own), encoded.data, play)
    dot_logits(Value(near, near), encoded, played, 1.0, length, True)


@inner_kernel
def _or_excluded(scores: Vector, count: int) -> Vector:
    """The first `count` scores, and then EXCLUDED."""
    return scores if count >= WIDTH else first(scores, count) + (EXCLUDED - first(EXCLUDED, count))


@inner_kernel
def _clear_padding(row: Matrix) -> None:
    last = (row.columns - 1) // WIDTH * WIDTH
    store(row, 0, last, first(load(row, 0, last), row.columns - last))


@inner_kernel
def find_candidate_gradients(
    scoring: Scoring, items: StepItems, block: int, encoded: Matrix, to_rows: Matrix, space: Workspace
) -> None:
    start = block * CANDIDATES_PER_BLOCK
    count = min(CANDIDATES_PER_BLOCK, len(items.rows) - items.first_candidate - start)
    if count > 0:
        slopes = part(scoring.scores, 0, items.plays, start, count)
        multiply_transposed(slopes, encoded, rows_of(to_rows, items.first_candidate + start, count), space)
