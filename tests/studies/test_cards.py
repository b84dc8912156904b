"""A study's share of each GPU. torch's count of the cards and of their memory is made up here."""

from types import SimpleNamespace

import pytest
import torch

from recloop.studies.budget import _cards


@pytest.mark.parametrize(
    ("devices", "need", "cards"),
    [
        (["auto"], 3, [0, 2, 0, 2, 0]),
        (["auto"], 50, [0]),
        (["auto", "cuda:2"], 3, [2, 2]),
        (["cuda:1"], 3, [1]),
        (["cpu"], 0, []),
    ],
)
def test_runs_are_spread_over_the_cards_as_their_memory_allows(monkeypatch, devices, need, cards):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda card: ([10, 2, 7][card], 10))
    settings = [SimpleNamespace(algorithm=SimpleNamespace(device=device)) for device in devices]
    assert _cards([SimpleNamespace(plan=SimpleNamespace(settings=own)) for own in settings], need) == cards
