"""Draw a figure for a paper."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from recloop.api.sql import opened
from recloop_analytics.collection import Collection
from recloop_analytics.measures import check_known, check_new, group_of
from recloop_analytics.report.contents import FIGURES, Contents
from recloop_analytics.report.drawing import PANEL_WIDTH, Chart, as_figure, house_style, on_axes
from recloop_analytics.report.figures import pens_of
from recloop_analytics.report.findings import Findings
from recloop_schemas.errors import InputError
from recloop_schemas.files import PathLike, atomic_write

WIDTHS = {1: 3.3, 2: 7.0}
"""Inches, by the columns of a two-column paper."""
FORMATS = {
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
    "png": {},
}
"""With the metadata that is left out, so that the same figure is the same file."""


def plot(
    runs: PathLike | Iterable[PathLike],
    metrics: str | Sequence[str] = (),
    *,
    measures: Mapping[str, str] | None = None,
    arms: str | Sequence[str] = (),
    figure: str | None = None,
    columns: int | None = None,
    ax: object = None,
    out: PathLike | None = None,
) -> Figure:
    """A matplotlib figure with a panel for each metric and a line for each run, or each arm of a study.

    An arm's line is the mean of its seeds, in a band for the 95% interval. `metrics` may have a group's
    `share:ATTRIBUTE=VALUE`, a study's own measures, and those of `measures`, which maps names to SQL.
    By default they are those of the report's first figure. `figure` names another of the report's instead.
    The figure is as wide as 1 or 2 `columns` of a paper. `ax` is your own axes, one for each panel.
    `out` is a PDF, SVG or PNG file to write. What a reader must know of the figure comes as a warning.
    """
    drawn, cautions = draw(
        opened(runs), _listed(metrics), measures or {}, _listed(arms), figure, columns, ax, out
    )
    for caution in cautions:
        warnings.warn(caution, stacklevel=3)
    return drawn


def draw(
    collection: Collection,
    metrics: Sequence[str],
    measures: Mapping[str, str],
    arms: Sequence[str],
    name: str | None,
    columns: int | None,
    ax: object,
    out: PathLike | None,
) -> tuple[Figure, list[str]]:
    if columns not in (None, *WIDTHS) or (columns and ax is not None):
        raise InputError("a figure is 1 or 2 columns wide, or else as wide as the axes that you give")
    if out is not None and (ending := Path(out).suffix[1:].lower()) not in FORMATS:
        raise InputError(f"{out} must end in .pdf, .svg or .png")
    chart, cautions = _chart(collection, metrics, measures, arms, name)
    if ax is None:
        with house_style(in_print=True):
            figure = _laid_out(chart, columns or min(2, len(chart.panels)), collection.synthetic)
    else:
        with rc_context({"text.parse_math": False}):  # In all else, the caller's style holds.
            figure = _on_given(chart, ax, collection.synthetic)
    if out is not None:
        with atomic_write(Path(out)) as file, rc_context({"svg.hashsalt": "recloop"}):
            figure.savefig(file, format=ending, dpi=300, metadata=FORMATS[ending])
    return figure, cautions


def _chart(
    collection: Collection,
    metrics: Sequence[str],
    measures: Mapping[str, str],
    arms: Sequence[str],
    name: str | None,
) -> tuple[Chart, list[str]]:
    if name is not None and (name not in FIGURES or metrics or measures):
        raise InputError(f"give either metrics, or one of the report's figures: {', '.join(FIGURES)}")
    check_new(measures)
    if name is None:
        metrics = list(dict.fromkeys([*metrics, *measures])) or collection.shown
        check_known(
            metrics, replace(collection, metrics=metrics, queries={**collection.queries, **measures}).measures
        )
        for metric, run in product(metrics, collection.runs):
            if (group := group_of(metric)) and metric not in collection.metrics:
                run.snapshot.folder.dataset.catalogue.members(group[0], group[1:], f"metric '{metric}'")
        queries = {key: query for key, query in {**collection.queries, **measures}.items() if key in metrics}
        collection = replace(collection, metrics=metrics, queries=queries, is_brief=True)
    contents = Contents(collection.only(arms) if arms else collection, pens_of(collection))
    chart = contents.chart(name) if name else contents.figures.over_time(metrics)
    if not chart:
        raise InputError(f"these runs have nothing to show in {name or ' or '.join(metrics)}")
    lacking = [metric for metric in metrics if metric not in chart.panels]
    shown = [key for key in chart.panels if key in collection.measures and name != "lorenz"] or ["gini", "f1"]
    cautions = Findings(contents.collection).cautions([*shown, *lacking])
    return chart, cautions + [f"There is no value of {metric} to show." for metric in lacking]


def _laid_out(chart: Chart, columns: int, synthetic: bool) -> Figure:
    count, width = len(chart.panels), WIDTHS[columns]
    across = 1 if columns == 1 else min(count, 3 if count in (3, 5, 6) or count > 8 else 2)
    height = chart.height * (
        0.75 if chart.shares_rows else 3.3 / PANEL_WIDTH * (1.3 if width / across > 4 else 1)
    )
    figure = as_figure(chart, width, across, height, synthetic)
    figure.draw_without_rendering()  # Ticks are made now, and so in this style.
    return figure


def _on_given(chart: Chart, ax: object, synthetic: bool) -> Figure:
    all_axes = list(np.array(ax, dtype=object).flat)
    if len(all_axes) != len(chart.panels) or not all(isinstance(axes, Axes) for axes in all_axes):
        raise InputError(f"ax takes matplotlib axes, one for each panel: {', '.join(chart.panels)}")
    on_axes(chart, all_axes, synthetic)
    figure: Figure = all_axes[0].get_figure(root=True)
    return figure


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
