"""What was fitted to the log and how well it did: in words, in figures, and as the backtest's page."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from recloop_analytics.report.drawing import INK, MUTED, Chart
from recloop_analytics.report.pages import beside_page, render, write_page
from recloop_analytics.words import Words
from recloop_schemas.data.arrays import Int64s
from recloop_schemas.data.ingest_report import IngestReport
from recloop_schemas.data.taste_report import TasteReport

LABELS = {
    "real": "The real future",
    "fitted": "Fitted listeners",
    "popularity": "By popularity alone",
    "own-past": "From their own past",
}
COLUMNS = {
    "gini": "Gini",
    "coverage": "Coverage",
    "repeat_share": "Repeats",
    "same_artist_share": "Same artist next",
    "distinct_items": "Distinct items a person",
}
TOLERANCES = {"gini": 0.03, "repeat_share": 0.04, "same_artist_share": 0.04}
_PENS: dict[str, dict[str, Any]] = {
    "real": {"color": INK, "marker": "o"},
    "fitted": {"color": "#0072b2", "marker": "s", "linestyle": "--"},
    "popularity": {"color": "#d55e00", "marker": "^", "linestyle": ":"},
    "own-past": {"color": "#009e73", "marker": "D", "linestyle": "-."},
}


def is_doubtful(report: TasteReport) -> bool:
    return not report.backtest or any(gap > TOLERANCES[name] for name, gap in _gaps(report).items())


def _gaps(report: TasteReport) -> dict[str, float]:
    real, fitted, *_ = report.backtest
    return {name: abs(getattr(fitted, name) - getattr(real, name)) for name in TOLERANCES}


def describe(report: TasteReport) -> str:
    """A few sentences that claim no more than a backtest can show."""
    told = []
    if not report.has_users:
        told.append(
            "No user is known to return, so each session stands for a person, and little can be "
            "fitted to any one."
        )
    if report.backtest:
        gaps = _gaps(report)
        told.append(
            f"Fitted on the past, the listeners missed the real future by {gaps['gini']:.3f} in Gini, "
            f"{gaps['repeat_share']:.3f} in repeats and {gaps['same_artist_share']:.3f} in same-artist runs."
        )
        if is_doubtful(report):
            told.append("That is a poor fit, so do not take them for this log's listeners.")
    else:
        told.append(
            "The log is too thin for a backtest, so nothing shows that the listeners resemble real ones."
        )
    if parameters := report.parameters:
        told.append(
            f"{'They have' if parameters.calibrated else 'Too little to fit on leaves them pooled rates,'} "
            f"a recency of {parameters.recency:g}, a succession of {parameters.succession:g} "
            f"and a popularity exponent of {parameters.popularity:g}."
        )
    return " ".join(told)


def write_backtest(
    report: TasteReport, plays: Mapping[str, Int64s], reading: IngestReport, out: Path
) -> Path:
    charts = {"backtest": _dots(report), "concentration": _concentration(plays)}
    page = render(
        "backtest.html",
        charts,
        Words(),
        report=report,
        reading=reading,
        describe=describe,
        labels=LABELS,
        columns=COLUMNS,
    )
    return write_page(out, "backtest.html", page, beside_page(charts, reading.synthetic))


def _dots(report: TasteReport) -> Chart:
    def draw(name: str, axes: Axes) -> None:
        axes.axvline(getattr(report.backtest[0], name), color=MUTED, linewidth=0.8)
        for place, row in enumerate(report.backtest):
            axes.plot(getattr(row, name), place, **_PENS[row.listener], markersize=7, clip_on=False)
        axes.set_yticks(range(len(LABELS)), LABELS.values())
        axes.set(title=COLUMNS[name], xlim=(0, 1), ylim=(len(LABELS) - 0.5, -0.5))

    return Chart({name: partial(draw, name) for name in list(COLUMNS)[:4]}, height=1.8, shares_rows=True)


def _concentration(plays: Mapping[str, Int64s]) -> Chart:
    pens = {LABELS[name]: _PENS[name] | {"marker": ""} for name in plays}

    def draw(axes: Axes) -> None:
        for counts, pen in zip(plays.values(), pens.values(), strict=True):
            falling = np.sort(counts[counts > 0])[::-1]
            ranks = np.unique(np.geomspace(1, len(falling), 300).round().astype(int))
            axes.loglog(ranks, falling[ranks - 1], **pen)
        axes.set(title="Plays of each item", xlabel="Items, most played first", ylabel="Plays")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set(major_formatter="{x:,.0f}", minor_formatter=NullFormatter())

    return Chart({"concentration": draw}, pens, 3.4)
