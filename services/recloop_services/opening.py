"""The events with which a run begins."""

import pyarrow.compute as pc

from recloop_recommenders.registry import build_choice, build_recommender, build_reranker
from recloop_schemas.arrays import EMPTY
from recloop_schemas.blocks import Event
from recloop_schemas.components import ArtistCapSettings, CaghSettings, GroupSettings
from recloop_schemas.dataset import Catalogue, Dataset
from recloop_schemas.errors import InputError
from recloop_schemas.events import Goal, Started
from recloop_schemas.history import data_hash, history_events
from recloop_schemas.reading import Reading
from recloop_schemas.settings import Settings
from recloop_services.seeder import questions


def opening_events(
    dataset: Dataset, reading: Reading, settings: Settings, rounds: int
) -> tuple[Started, list[Event]]:
    """`Started`, and the history and goal that follow it. Refuses settings that the data cannot serve."""
    check_fit(settings, dataset.catalogue)
    # Building each part once shows a missing plug-in or device before anything is logged.
    build_recommender(settings), build_reranker(settings.rerank), build_choice(settings.choice)
    history = history_events(dataset)
    started = Started(
        settings=settings,
        reading=reading,
        data=data_hash(history),
        items=len(dataset.catalogue),
        listeners=len(dataset.train),
        questions=len(questions(dataset.test, settings.accuracy)[0]),
    )
    return started, [*history, Goal(number=rounds)]


def check_fit(settings: Settings, catalogue: Catalogue) -> None:
    for part in (settings.algorithm, settings.rerank):
        if isinstance(part, CaghSettings | ArtistCapSettings) and (catalogue.artists == EMPTY).all():
            raise InputError(
                f"{part.name} needs artists, and the data has none: add an ArtistId column or an item table"
            )
    if isinstance(group := settings.rerank, GroupSettings):
        present = set(pc.unique(catalogue.attribute(group.attribute)).drop_null().to_pylist())
        if not present:
            raise InputError(f"setting 'rerank.attribute': no item has the attribute '{group.attribute}'")
        if absent := [value for value in group.values if value not in present]:
            raise InputError(
                f"setting 'rerank.values': no item's {group.attribute} is '{absent[0]}'; "
                f"one that occurs is '{min(present)}'"
            )
