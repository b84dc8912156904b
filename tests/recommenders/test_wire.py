import pyarrow as pa
import pytest

from recloop_recommenders.contract import catalogue_of
from recloop_recommenders.http.wire import IDS, ItemIds


@pytest.mark.parametrize("rows", [1, 1000])
def test_small_and_large_batches_get_the_same_numbers_and_errors(rows):
    ids = ItemIds(catalogue_of(1000))

    def numbers(row):
        return ids.number(pa.chunked_array([[row, []] * rows], IDS)).tolist()

    assert numbers(["000999", "000003"]) == [[999, 3], []] * rows
    for unknown in ("3", None):
        with pytest.raises(ValueError, match=f"the unknown item {unknown!r}"):
            numbers(["000003", unknown])
