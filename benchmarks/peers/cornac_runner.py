"""cornac's GRU4Rec and SASRec, trained by their own `fit`."""

from typing import Any
from unittest.mock import patch

import torch
from cornac.data import SequentialDataset
from cornac.models import GRU4Rec, SASRec
from cornac.models.gru4rec import recom_gru4rec
from cornac.models.sasrec import recom_sasrec

from benchmarks.peers.race import Race

CONTEXT = 20  # Covers 97% of the prefixes, and trains much faster than cornac's default of 50.
BEST_KNOWN = {"logq": 1.0, "dropout_p_embed": 0.3, "dropout_p_hidden": 0.2, "learning_rate": 0.1}


def gru4rec_scores(network: Any, items: torch.Tensor) -> torch.Tensor:
    state = [torch.zeros(len(items), network.layers[0])]
    for column in items.T[:-1]:
        network.hidden_step(network.Wy(column), state)
    return network(items[:, -1], state, None)


def sasrec_scores(network: Any, items: torch.Tensor) -> torch.Tensor:
    items = items[:, -CONTEXT:]
    padded = torch.nn.functional.pad(items, (CONTEXT - items.shape[1], 0), value=network.pad_idx)
    return network._encode(padded) @ network.item_emb.weight.T


def main() -> None:
    race = Race()
    plays = [(str(number), item) for number, session in enumerate(race.split.train) for item in session]
    data = SequentialDataset.from_sit([(*play, time) for time, play in enumerate(plays)], seed=0)
    assert all(item == number for item, number in data.iid_map.items())
    common = {"batch_size": race.arguments.batch_size, "n_epochs": 1000, "seed": 0}
    if race.arguments.model == "gru4rec":
        model, scores = GRU4Rec(**common, **BEST_KNOWN), gru4rec_scores
        module, iterator = recom_gru4rec, "io_iter"
    else:
        model, scores = SASRec(**common, max_len=CONTEXT), sasrec_scores
        module, iterator = recom_sasrec, "session_seq_iter"

    def hit_rate() -> float:
        network = model.model.eval()
        result = race.split.hit_rate(lambda items: scores(network, items))
        network.train()
        return result

    batches = getattr(module, iterator)
    with patch.object(module, iterator, lambda *args, **kwargs: race.ticking(batches(*args, **kwargs))):
        race.run(lambda: model.fit(data), hit_rate)


if __name__ == "__main__":
    main()
