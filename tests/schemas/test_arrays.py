import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from recloop_schemas.data.arrays import Ragged

rows = st.lists(st.lists(st.integers(0, 2**31 - 1), max_size=6), max_size=8)


@given(rows, rows)
def test_ragged_behaves_like_lists(first, second):
    both = Ragged.concat([Ragged.of(first), Ragged.of(second)])
    assert both.tolist() == first + second
    assert both.span(len(first), len(both) + 3).tolist() == second
    assert both.take(np.arange(len(both))[::-1]).tolist() == (first + second)[::-1]
    assert Ragged.from_padded(both.padded()).tolist() == first + second
    assert Ragged.from_arrow(both.to_arrow()[len(first) :]).tolist() == second
