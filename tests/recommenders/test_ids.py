import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recloop_recommenders.remote.ids import ItemIds
from recloop_recommenders.remote.wire import IDS
from recloop_schemas.data.dataset import Catalogue

ids = st.text("ab\0é", max_size=3) | st.text(max_size=40)


@given(data=st.data(), known=st.lists(ids, min_size=1, max_size=80, unique=True), other=ids | st.none())
def test_ids_get_their_numbers_and_a_stranger_is_named(data, known, other):
    lookup = ItemIds(Catalogue(pa.table({"item_id": ["left out", *known]})[1:]))
    rows = data.draw(st.lists(st.lists(st.sampled_from(known), max_size=30), max_size=20))
    numbers = lookup.number(pa.chunked_array([[[other]], rows], IDS)[1:])
    assert numbers.tolist() == [[known.index(item) for item in row] for row in rows]
    assert lookup.spell(numbers).to_pylist() == rows
    if other not in known:
        with pytest.raises(ValueError, match="the unknown item") as error:
            lookup.number(pa.chunked_array([[*rows, [other]]], IDS))
        assert str(error.value).endswith(repr(other))
