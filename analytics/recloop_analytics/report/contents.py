"""What the report's page holds, for its file and for the view alike."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from recloop_analytics.collection import Collection
from recloop_analytics.report import listeners, tables
from recloop_analytics.report.drawing import Chart, Pen
from recloop_analytics.report.figures import SIDE_FIGURES, Figures
from recloop_analytics.report.findings import Findings
from recloop_analytics.report.pages import render
from recloop_analytics.report.shifts import Shift, shift_of
from recloop_schemas.errors import InputError

DETAILED_ARMS = 24
"""The most arms that get a Lorenz curve, winners and losers."""
FIGURES = ("overview", "tradeoff", "lorenz", *SIDE_FIGURES)


class Contents:
    """Of a brief collection, only the first figure is drawn."""

    def __init__(self, collection: Collection, pens: Mapping[str, Pen] | None = None) -> None:
        if not collection.counted:
            raise InputError(
                f"nothing to show yet: no {'run' if collection.is_study else 'iteration'} has finished"
            )
        self.collection, self.figures = collection, Figures.of(collection, pens)
        self.first = tables.Standings.at(collection.arms, lambda _: 0)
        self.last = tables.Standings.at(collection.arms, lambda arm: arm.last)

    @cached_property
    def shifts(self) -> list[Shift]:
        detailed = [
            runs for arm, runs in self.collection.by_arm().items() if arm not in self.collection.controls
        ]
        return [] if self.collection.is_brief else [shift_of(runs) for runs in detailed[:DETAILED_ARMS]]

    @cached_property
    def charts(self) -> dict[str, Chart | None]:
        return {name: self.chart(name) for name in FIGURES[: 1 if self.collection.is_brief else None]}

    def chart(self, name: str) -> Chart | None:
        """One of `FIGURES`, if there is anything to show in it."""
        match name:
            case "overview":
                return self.figures.over_time(self.collection.shown)
            case "tradeoff":
                return self.figures.tradeoff()
            case "lorenz":
                return self.figures.lorenz(self.shifts)
        return self.figures.side_figure(name)

    def page(self, **parts: Any) -> str:
        collection = self.collection
        differing, shared = tables.settings_rows(collection)
        return render(
            "page.html",
            self.charts,
            collection.words,
            collection=collection,
            arms=collection.arms,
            pens=self.figures.pens,
            shifts=self.shifts,
            first=self.first,
            last=self.last,
            readings=tables.readings(collection),
            fits=tables.fits(collection),
            differing=differing,
            shared=shared,
            findings=Findings(collection),
            measures=collection.measures,
            describe=listeners.describe,
            labels=listeners.LABELS,
            columns=listeners.COLUMNS,
            **parts,
        )
