"""RecBole's NARM with its default sizes and the paper's learning rate.

It is fed ready-made tensors, so RecBole's own data loading costs it nothing.
"""

from collections import defaultdict
from types import SimpleNamespace

import torch
from recbole.model.sequential_recommender.narm import NARM

from benchmarks.peers.race import Race

CONTEXT = 19
CONFIG = {
    "embedding_size": 64,
    "hidden_size": 128,
    "n_layers": 1,
    "dropout_probs": [0.25, 0.5],
    "loss_type": "CE",
    "device": "cpu",
    "ITEM_ID_FIELD": "item",
    "LIST_SUFFIX": "s",
    "ITEM_LIST_LENGTH_FIELD": "length",
}


def main() -> None:
    race = Race()
    torch.manual_seed(0)
    model = NARM(defaultdict(str, CONFIG), SimpleNamespace(num=lambda _: race.split.items + 1))
    optimiser = torch.optim.Adam(model.parameters(), lr=0.004)
    examples = [(s[:at][-CONTEXT:], s[at]) for s in race.split.train for at in range(1, len(s))]
    columns = {  # RecBole pads with item 0.
        "items": torch.tensor([prefix + [-1] * (CONTEXT - len(prefix)) for prefix, _ in examples]) + 1,
        "length": torch.tensor([len(prefix) for prefix, _ in examples]),
        "item": torch.tensor([target for _, target in examples]) + 1,
    }

    def train() -> None:
        while True:
            for rows in race.ticking(torch.randperm(len(examples)).split(race.arguments.batch_size)):
                optimiser.zero_grad()
                model.calculate_loss({name: column[rows] for name, column in columns.items()}).backward()
                optimiser.step()

    def scores(items: torch.Tensor) -> torch.Tensor:
        items = items[:, -CONTEXT:] + 1
        query = {"items": items, "length": torch.full((len(items),), items.shape[1])}
        return model.full_sort_predict(query)[:, 1:]

    def hit_rate() -> float:
        model.eval()
        result = race.split.hit_rate(scores)
        model.train()
        return result

    race.run(train, hit_rate)


if __name__ == "__main__":
    main()
