"""The paper's second strategy: items that the listener has often played move down."""

from dataclasses import dataclass

from recloop_recommenders.context import RerankContext
from recloop_recommenders.playlist_ops import demote, occurrences
from recloop_schemas.data.arrays import Int32s
from recloop_schemas.settings.rerankers import ConsumptionSettings


@dataclass
class ConsumptionReranker:
    settings: ConsumptionSettings

    def rerank(self, pool: Int32s, length: int, context: RerankContext) -> Int32s:
        times = occurrences(pool, context.played_spans(), len(context.catalogue))
        return demote(pool, self.settings.weight * times, length)
