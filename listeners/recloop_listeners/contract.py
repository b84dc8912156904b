"""Tests that every taste model must pass, built-in or not.

Subclass it in a pytest file and say how to make your object:

    class TestMine(TasteContract):
        def make(self):
            return Mine()
"""

from dataclasses import replace

import numpy as np

from recloop_listeners.taste.plugin import CheckedTaste
from recloop_listeners.taste.protocol import TasteLog
from recloop_recommenders.context import Context, Past
from recloop_recommenders.contract import (
    KEEPS_STATE,
    ROWS,
    TURNS,
    Contract,
    made_up_context,
    made_up_past,
    made_up_pools,
)
from recloop_schemas.data.arrays import Ragged

COUNTS = (np.arange(ROWS, dtype=np.int32) * 7) % 11


class TasteContract(Contract):
    """Every answer here is also checked for its counts, for released items and for finite appeal."""

    def fitted(self, past: Past | None = None) -> CheckedTaste:
        taste, past = CheckedTaste(self.make(), type(self).__name__), past or made_up_past()
        taste.fit(TasteLog.of(past.catalogue, past.real))
        return taste

    def answers(self, taste: CheckedTaste, context: Context, rows: slice = slice(0, ROWS)) -> list[object]:
        plays = taste.draw(COUNTS[rows], context.span(rows))
        appeal = taste.appeal(made_up_pools(ROWS, 20)[rows], context.span(rows))
        return list(zip(plays.tolist(), appeal.tolist(), strict=True))

    def test_a_listener_gets_the_same_answers_alone_and_in_a_batch(self) -> None:
        taste, context = self.fitted(), made_up_context(made_up_past())
        alone = [self.answers(taste, context, slice(row, row + 1))[0] for row in range(ROWS)]
        assert self.answers(taste, context) == alone

    def test_answers_do_not_depend_on_what_was_asked_before(self) -> None:
        """`resume` starts with a new object, and each service on Kafka has its own."""
        used = self.fitted()
        for turn in range(TURNS):
            context = made_up_context(made_up_past(), turn)
            assert self.answers(used, context) == self.answers(self.fitted(), context), KEEPS_STATE

    def test_draws_for_a_listener_with_no_seed_and_no_history(self) -> None:
        past = made_up_past(first_round=True)
        past = replace(past, real=past.real.keeping(past.real.owners() % 2 == 0))
        context = replace(made_up_context(past), seeds=Ragged.empty(ROWS))
        assert self.fitted(past).draw(COUNTS, context).lengths.tolist() == COUNTS.tolist()

    def test_draws_nothing_before_its_release(self) -> None:
        past = made_up_past(first_round=True)
        out = np.arange(len(past.catalogue)) % 3 > 0
        taste = CheckedTaste(self.make(), type(self).__name__)
        whole = TasteLog.of(
            replace(past.catalogue, release_rounds=np.where(out, 0, 9).astype(np.int32)), past.real
        )
        past = Past(whole.catalogue, past.real.keeping(out[past.real.values]), now=1)
        taste.fit(replace(whole, histories=past.real))
        assert out[taste.draw(COUNTS, replace(made_up_context(past), seeds=Ragged.empty(ROWS))).values].all()
