"""Our models with their default settings. GRU4Rec takes cross-entropy, as its peer does."""

import pyarrow as pa

from benchmarks.peers.race import CUTOFF, Race
from recloop.tuning.accuracy import next_item_accuracy
from recloop_recommenders.algorithms import neural
from recloop_recommenders.context import Past
from recloop_recommenders.pipeline import Pipeline
from recloop_recommenders.protocol import TrainingLog
from recloop_schemas.data.arrays import Ragged
from recloop_schemas.data.dataset import Catalogue
from recloop_schemas.settings.run import Settings


def main() -> None:
    race = Race()
    algorithm = {"name": race.arguments.model, "threads": race.arguments.threads, "device": "cpu"}
    if race.arguments.model == "gru4rec":
        algorithm["loss"] = "cross-entropy"
    model = neural.NeuralRecommender(Settings.model_validate({"algorithm": algorithm}), lambda _: race.tick())
    log = TrainingLog(
        Catalogue(pa.table({"item_id": range(race.split.items)})), [Ragged.of(race.split.train)]
    )
    validation = Ragged.of(race.split.validation)
    past = Past(log.catalogue, log.sessions)
    race.run(lambda: model.fit(log), lambda: next_item_accuracy(Pipeline(model), past, validation, CUTOFF)[0])


if __name__ == "__main__":
    main()
