"""Sets up the kernels' memory, and runs them on several threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from recloop_recommenders.algorithms.neural.batches import Steps
from recloop_recommenders.algorithms.neural.cpu.matrices import Memory, padded, view_of
from recloop_recommenders.algorithms.neural.cpu.objectives import CANDIDATES_PER_BLOCK, Scoring
from recloop_recommenders.algorithms.neural.cpu.products import new_factor, new_workspace
from recloop_recommenders.algorithms.neural.cpu.recorder import Recorder
from recloop_recommenders.algorithms.neural.cpu.simd import WIDTH
from recloop_recommenders.algorithms.neural.cpu.step import Scratch, SharedState, item_rows, train
from recloop_recommenders.algorithms.neural.cpu.tasks import Tasks
from recloop_recommenders.algorithms.neural.dropout import Masks
from recloop_recommenders.algorithms.neural.network import Network
from recloop_recommenders.algorithms.neural.objective import Objective, Rivals
from recloop_recommenders.algorithms.neural.weights import Weights
from recloop_recommenders.compiled import THREADS
from recloop_schemas.data.arrays import offsets_of
from recloop_schemas.settings.neural import NeuralSettings

PLAYS_PER_SHARE = 64
"""About as many as keep a share's scores and values in a core's own cache."""
FEWEST_PLAYS_PER_THREAD, PARTS = 16, 16


def thread_count(settings: NeuralSettings, batch_size: int) -> int:
    return settings.threads or max(1, min(THREADS, batch_size // FEWEST_PLAYS_PER_THREAD))


def _spread(tasks: int, threads: int) -> list[int]:
    return [task * threads // tasks for task in range(tasks)]


class CpuEngine:
    """Makes steps of about `batch_size` plays, each with so many `negatives`."""

    def __init__(
        self,
        network: Network[NeuralSettings],
        weights: Weights,
        objective: Objective,
        masks: Masks,
        batch_size: int,
        negatives: int,
    ) -> None:
        context, memory, threads = network.context or 0, Memory(), thread_count(network.settings, batch_size)
        plays, (items, width) = batch_size + context, weights.items.shape
        candidates = negatives + (plays if objective.rivals == Rivals.IN_BATCH else 0)
        columns, rows = padded(candidates) + context + 1, 2 * plays + negatives
        self._memory, self._recorder = memory, Recorder(network, weights, masks, plays)
        table, inputs = (
            memory.keep(weights.tables[name].rows.numpy()) for name in ("items", network.input_table)
        )
        scoring = Scoring(
            objective,
            # By the nominal batch size, so that a play weighs the same however small the log or the batch.
            1 / network.settings.batch_size,
            table,
            new_factor(memory, candidates, width),
            new_factor(memory, width, candidates),
            memory.zeros(2, candidates),
            memory.zeros(plays, columns),
        )
        tape, blocks = self._recorder.tape, -(-candidates // CANDIDATES_PER_BLOCK)
        shares = threads * max(1, round(batch_size / PLAYS_PER_SHARE / threads))
        layers, of_blocks = np.arange(len(tape.layers)) % threads, _spread(blocks, threads)
        homes = [[*layers, 0, *of_blocks], _spread(shares, threads), [*layers, *of_blocks], range(threads)]
        tasks = Tasks(offsets_of(np.array(list(map(len, homes)))), np.concatenate(homes))
        self._parts = 1 if objective.rivals == Rivals.CATALOGUE else PARTS
        optimisers = network.item_optimiser, network.layer_optimiser
        memories = tuple((float(optimiser.momentum), float(optimiser.decay)) for optimiser in optimisers)
        self._shared = SharedState(
            tape, scoring, inputs, memory.zeros(rows, width), np.zeros(items, np.int32), memories, tasks
        )
        self._scratches = [
            Scratch(
                thread,
                new_workspace(memory),
                memory.zeros(WIDTH, width),
                memory.zeros(4, columns),
                np.zeros(rows, np.int32),
            )
            for thread in range(threads)
        ]

    def run(self, steps: Steps) -> float:
        """Make the steps, and return the sum of their plays' losses."""
        counters = np.zeros((len(self._shared.tasks.homes) + 1, 2 * WIDTH), np.int32)
        loss = np.zeros(len(steps.windows), np.float32)
        rows = item_rows(steps, self._parts)

        def take_part(scratch: Scratch) -> None:
            train(self._shared, steps, rows, view_of(counters), scratch, loss)

        with ThreadPoolExecutor(len(self._scratches), "training") as pool:
            helpers = pool.map(take_part, self._scratches[1:])
            take_part(self._scratches[0])
            list(helpers)
        self._recorder.write_back()
        return float(loss.sum(dtype=np.float64))
