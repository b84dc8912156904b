"""The events with which a run begins."""

from recloop_listeners.protocol import build_choice
from recloop_listeners.taste.building import build_taste
from recloop_recommenders.pipeline import Pipeline
from recloop_schemas.data.dataset import Catalogue, Dataset
from recloop_schemas.data.ingest_report import IngestReport
from recloop_schemas.errors import InputError
from recloop_schemas.events.blocks import Event
from recloop_schemas.events.history import data_hash, history_events
from recloop_schemas.events.types import Fingerprints, Goal, Started
from recloop_schemas.settings.components import PluginSettings
from recloop_schemas.settings.run import Settings
from recloop_services.releases import hold_back
from recloop_services.seeder import questions
from recloop_services.taste_report import taste_report

LONGEST_BY_PREFIXES = 10_000


def start_events(
    dataset: Dataset, reading: IngestReport, settings: Settings, rounds: int, plugins: Fingerprints
) -> tuple[Started, list[Event]]:
    """`Started`, and the history and goal that follow it. Refuses settings that the data cannot serve."""
    check_fit(settings, dataset.catalogue)
    _check_prefixes(dataset, settings)
    history = history_events(dataset)
    data = data_hash(history)
    if settings.releases.wanted:
        dataset, reading = hold_back(dataset, reading, settings.releases)
        history = history_events(dataset)
    started = Started(
        settings=settings,
        reading=reading,
        data=data,
        items=len(dataset.catalogue),
        listeners=len(dataset.train),
        questions=len(questions(dataset.test, settings.accuracy)[0]),
        plugins=plugins,
        taste=taste_report(dataset, settings, dated=reading.dated),
    )
    return started, [*history, Goal(number=rounds)]


def _check_prefixes(dataset: Dataset, settings: Settings) -> None:
    """A model reads each prefix whole, so a session's cost is the square of its length."""
    longest = dataset.test.plays.lengths[: settings.accuracy.sessions].max(initial=0)
    if settings.accuracy.queries == "prefixes" and longest > LONGEST_BY_PREFIXES:
        raise InputError(
            f"a held-out session has {longest:,} plays, and asking for every prefix takes at most "
            f"{LONGEST_BY_PREFIXES:,}; cut it with --fixed-length, or set accuracy.queries=first-item"
        )


def check_fit(settings: Settings, catalogue: Catalogue) -> None:
    """Building each part once shows a missing plug-in, device or attribute before anything is logged."""
    Pipeline.of(settings).check(catalogue)
    build_choice(settings.choice)
    if isinstance(settings.taste, PluginSettings):
        build_taste(settings.taste, None)
