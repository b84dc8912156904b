"""A group of items moves up or down by a fixed number of positions."""

import pyarrow as pa
import pyarrow.compute as pc

from recloop_recommenders.context import RerankContext
from recloop_recommenders.playlist_ops import demote
from recloop_schemas.data.arrays import Floats, Int32s
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.errors import InputError
from recloop_schemas.settings.rerankers import GroupSettings


class GroupReranker:
    def __init__(self, settings: GroupSettings) -> None:
        self._settings = settings
        self._penalties: Floats | None = None

    def check(self, catalogue: Catalogue) -> None:
        attribute = self._settings.attribute
        present = set(pc.unique(catalogue.attribute(attribute)).drop_null().to_pylist())
        if not present:
            raise InputError(f"setting 'rerank.attribute': no item has the attribute '{attribute}'")
        if absent := [value for value in self._settings.values if value not in present]:
            raise InputError(
                f"setting 'rerank.values': no item's {attribute} is '{absent[0]}'; "
                f"one that occurs is '{min(present)}'"
            )

    def rerank(self, pool: Int32s, length: int, context: RerankContext) -> Int32s:
        if self._penalties is None:
            members = pc.is_in(
                context.catalogue.attribute(self._settings.attribute), pa.array(self._settings.values)
            )
            self._penalties = float(self._settings.weight) * members.to_numpy()
        return demote(pool, self._penalties.take(pool), length)
