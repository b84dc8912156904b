"""The view's pages."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from recloop_analytics.arms import Arm
from recloop_analytics.collection import Collection
from recloop_analytics.measures import Measure
from recloop_analytics.report.contents import Contents
from recloop_analytics.report.drawing import Chart
from recloop_analytics.report.figures import Figures, pens_of
from recloop_analytics.report.pages import render
from recloop_analytics.runs import Run
from recloop_analytics.view import lookup
from recloop_analytics.view.lookup import LogIndex
from recloop_analytics.view.watch import Watch
from recloop_schemas.errors import InputError

MOST_LISTED, MOST_LINES = 50, 12
PLAYLISTS_A_PAGE = 1_300_000
"""A listener's page has as many rounds as hold this many playlists of all listeners, which it must read."""


class NotFoundError(InputError):
    """The log has nothing of that id."""


class Pages:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._indexes: dict[str, LogIndex] = {}

    def report(self, is_brief: bool) -> str:
        collection = replace(self._watch.collection(), is_brief=is_brief)
        if collection.is_study and not collection.counted:  # Until a run has finished, each has its own line.
            begun = [replace(run, arm=run.name) for run in collection.runs if run.snapshot.iterations]
            alone = {"is_study": False, "baselines": {}, "controls": {}, "unstarted": ()}
            collection = replace(collection, runs=begun[:MOST_LINES], **alone)  # type: ignore[arg-type]
        return Contents(collection).page(live=True)

    def search(self, query: str) -> str:
        collection = self._watch.collection()
        found: dict[str, list[Any]] = {"tracks": [], "artists": [], "listeners": []}
        for index in dict.fromkeys(map(self._index, collection.runs)):  # Runs may differ in their logs.
            for kind, rows in index.search(query.strip()).items():
                found[kind] += [row for row in rows if row not in found[kind]]
        return _render("search.html", collection, {}, query=query, most=lookup.MOST_FOUND, **found)

    def items(self, kind: str, identifier: str, seed: int | None) -> str:
        """Of a track or an artist, with a line for each run, or for each arm of a study at one seed."""
        collection = self._watch.collection()
        seeds = sorted({run.settings["seed"] for run in collection.runs}) if collection.is_study else []
        seed = seeds[0] if seeds and seed not in seeds else seed
        column = "item_id" if kind == "track" else "artist_id"
        found = {
            run: items
            for run in collection.runs
            if (not seeds or run.settings["seed"] == seed)
            and len(items := self._index(run).items_with(column, identifier))
        }
        if not found:
            raise NotFoundError(collection.words(f"There is no {kind}") + f" with the id “{identifier}”.")
        numbers = {
            "exposure": {run: lookup.exposure(run, items) for run, items in found.items()},
            "listens": {run: lookup.listens(run, items) for run, items in found.items()},
        }
        first, items = next(iter(found.items()))
        return _render(
            "items.html",
            collection,
            {"course": _course(collection, numbers)},
            kind=kind,
            id=identifier,
            seeds=seeds,
            seed=seed,
            numbers=numbers,
            count=len(items),
            plays=int(items["plays"].to_numpy().sum()),
            tracks=self._index(first).items(items["item"].to_numpy()[:MOST_LISTED]),
            listeners=self._index(first).listeners_of(items["item"].to_numpy()),
        )

    def listener(self, identifier: str, name: str | None, first: int) -> str:
        collection = self._watch.collection()
        named = (run for run in collection.runs if name in (None, run.name))
        run = next((run for run in named if self._index(run).listener(identifier) is not None), None)
        if run is None or (listener := self._index(run).listener(identifier)) is None:
            raise NotFoundError(
                collection.words("There is no listener") + f" with the id “{identifier}” in this run."
            )
        index = self._index(run)
        size = min(100, max(3, PLAYLISTS_A_PAGE // run.snapshot.folder.started.listeners))
        rounds, session = range(1, run.snapshot.rounds + 1), index.real_session(listener)
        return _render(
            "listener.html",
            collection,
            id=identifier,
            run=run,
            real_count=len(session),
            real=index.items(session[:MOST_LISTED]),
            spans=[rounds[at : at + size] for at in range(0, len(rounds), size)],
            first=first,
            story=lookup.story(run, index, listener, rounds[first - 1 : first - 1 + size]),
        )

    def prepare(self) -> None:
        """Look one track up, after which the others are quick. It draws nothing."""
        run = self._watch.collection().runs[0]
        items = self._index(run).items_with("item_id", self._index(run).items([0])[0]["item_id"])
        lookup.exposure(run, items)
        lookup.listens(run, items)

    def _index(self, run: Run) -> LogIndex:
        started = run.snapshot.folder.started
        if (log := f"{started.data} {started.settings.releases}") not in self._indexes:
            self._indexes[log] = LogIndex(run)
        return self._indexes[log]


def _course(collection: Collection, numbers: Mapping[str, Mapping[Run, Mapping[int, int]]]) -> Chart | None:
    """Exposure and listening, both over the rounds."""
    arms = []
    for run, by_round in numbers["listens"].items():
        every = run.settings["retraining.every"]
        exposure = {at * every: slots for at, slots in numbers["exposure"][run].items()}
        curve = [
            {"exposure": exposure.get(n), "listens": by_round.get(n)} for n in range(run.snapshot.rounds + 1)
        ]
        arms.append(Arm(run.arm, {0: curve}))
    labels = {"exposure": "Slots in the measured playlists", "listens": "Listens in a round"}
    measures = {name: Measure(collection.words(label), 0) for name, label in labels.items()}
    return Figures(arms, pens_of(collection), measures, True, collection.words).over_time(list(measures))


def _render(
    template: str, collection: Collection, charts: Mapping[str, Chart | None] | None = None, **parts: Any
) -> str:
    pens = pens_of(collection)
    return render(
        template, charts or {}, collection.words, live=True, collection=collection, pens=pens, **parts
    )
