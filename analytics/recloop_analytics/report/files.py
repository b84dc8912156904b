"""Putting the report together and on disk."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from recloop_analytics.arms import summarise
from recloop_analytics.collection import Collection
from recloop_analytics.formats import WRITERS
from recloop_analytics.report import listeners, tables
from recloop_analytics.report.drawing import Picture, house_style, picture
from recloop_analytics.report.figures import Figures
from recloop_analytics.report.findings import Findings
from recloop_analytics.report.pages import beside_page, places, render, write_page
from recloop_analytics.report.shifts import Shift, shift_of
from recloop_schemas.errors import InputError

DETAILED_ARMS = 24
"""The most arms that get a Lorenz curve, winners and losers."""

PAGE = "report.html"


def write_report(collection: Collection, out: Path) -> Path:
    """Write the page, in place of an earlier report but of no other file, and give its path."""
    places(out, PAGE)  # Refused before the work.
    if not collection.counted:
        raise InputError(
            f"nothing to report yet: no {'run' if collection.is_study else 'iteration'} has finished"
        )

    detailed = [runs for arm, runs in collection.by_arm().items() if arm not in collection.controls]
    shifts = [shift_of(runs) for runs in detailed[:DETAILED_ARMS]]
    first = tables.Standings.at(collection.arms, lambda _: 0)
    last = tables.Standings.at(collection.arms, lambda arm: arm.last)
    comparison, pictures = collection.comparison, _pictures(collection, shifts)
    heading = "Synthetic data" if collection.synthetic else ""
    beside: dict[str, bytes | None] = {
        "tables/first-iteration.tex": _text("latex", first.written(heading)),
        "tables/last-iteration.tex": _text("latex", last.written(heading)),
        "tables/summary.csv": _text("csv", _marked(summarise(collection.arms), collection)),
        "tables/comparison.csv": _text("csv", _marked(comparison, collection)),
        "tables/comparison.tex": _text("latex", _marked(comparison, collection)),
    }
    html = _page(collection, pictures, shifts=shifts, first=first, last=last)
    return write_page(out, PAGE, html, beside | beside_page(pictures))


def _pictures(collection: Collection, shifts: list[Shift]) -> dict[str, Picture | None]:
    with house_style():
        draw = Figures.of(collection)
        figures = {
            "overview": draw.over_time(collection.shown),
            "tradeoff": draw.tradeoff(),
            "lorenz": draw.lorenz(shifts),
            "playlists": draw.over_time(
                ("artist_gini", "rank_gini", "long_tail_share", "overlap", "fill_rate", "ranking_kept")
            ),
            "listening": draw.over_time(
                ("listen_gini", "listen_coverage", "listen_popularity", "session_length")
            ),
            "listeners": draw.over_time(
                ("listener_artists", "repeat_share", "listener_similarity", "drift", "uptake", "taste_fit")
            ),
            "releases": draw.over_time(("new_share", "listen_new_share", "new_reached", "new_wait")),
        }
        return {
            name: picture(figure, collection.synthetic) if figure else None
            for name, figure in figures.items()
        }


def _page(collection: Collection, pictures: Mapping[str, Picture | None], **parts: Any) -> str:
    differing, shared = tables.settings_rows(collection)
    return render(
        "page.html",
        pictures,
        collection=collection,
        arms=collection.arms,
        pens=Figures.of(collection).pens,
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


def _marked(table: pa.Table, collection: Collection) -> pa.Table:
    """A table can travel without its page, so it says itself if it is of synthetic data."""
    return table.append_column("data", pa.repeat("synthetic", len(table))) if collection.synthetic else table


def _text(text_format: str, table: pa.Table) -> bytes | None:
    text = io.StringIO()
    WRITERS[text_format](table.to_reader(), text)
    return text.getvalue().encode() if len(table) else None
