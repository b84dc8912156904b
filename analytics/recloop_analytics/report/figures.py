"""The figures of the report, the view and `plot`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, PercentFormatter

from recloop_analytics.arms import Arm
from recloop_analytics.collection import Collection
from recloop_analytics.comparability import obstacle
from recloop_analytics.measures import Measure
from recloop_analytics.report.drawing import MUTED, PANEL_WIDTH, REAL_PEN, Chart, Pen, label, pens, title
from recloop_analytics.report.shifts import Shift
from recloop_analytics.statistics import Estimate
from recloop_analytics.words import Words

SIDE_FIGURES = {
    "playlists": ("artist_gini", "rank_gini", "long_tail_share", "overlap", "fill_rate", "ranking_kept"),
    "listening": ("listen_gini", "listen_coverage", "listen_popularity", "session_length"),
    "listeners": ("listener_artists", "repeat_share", "listener_similarity", "drift", "uptake", "taste_fit"),
    "releases": ("new_share", "listen_new_share", "new_reached", "new_wait"),
}
_FILLS_EVERY_SLOT = ("uniform", "top", "decay")
_SET_BY_SETTINGS: dict[str, Callable[[Mapping[str, Any]], bool]] = {
    "ranking_kept": lambda own: own.get("rerank") == "none",
    "uptake": lambda own: own.get("choice") in _FILLS_EVERY_SLOT,
    "session_length": lambda own: own.get("choice") in _FILLS_EVERY_SLOT,
}
"""Where these hold, the metric only repeats the settings and the fill rate."""


@dataclass(frozen=True)
class Figures:
    arms: Sequence[Arm]
    pens: Mapping[str, Pen]
    measures: Mapping[str, Measure]
    in_rounds: bool
    words: Words

    @classmethod
    def of(cls, collection: Collection, pens: Mapping[str, Pen] | None = None) -> Self:
        arms, pens = collection.arms, pens or pens_of(collection)
        return cls(arms, pens, collection.measures, collection.in_rounds, collection.words)

    def over_time(self, metrics: Sequence[str]) -> Chart | None:
        """A panel for each of the metrics that has values: lines, or dots where there is one iteration."""
        series = {metric: lines for metric in metrics if (lines := self._curves(metric))}
        if not series:
            return None
        single = all(len(line) <= 1 for lines in series.values() for line in lines.values())
        keys = {} if single else {arm.name: self.pens[arm.name] for arm in self.arms}
        if any(self._real(metric) is not None for metric in series):
            keys[self.words("real plays")] = REAL_PEN

        def draw(metric: str, axes: Axes) -> None:
            title(axes, self.measures[metric].label)
            (self._dots if single else self._lines)(axes, series[metric])
            _tick(axes.xaxis if single else axes.yaxis, self.measures[metric])
            if (value := self._real(metric)) is not None:
                (axes.axvline if single else axes.axhline)(value, **REAL_PEN)

        height = 0.9 + 0.3 * len(self.arms) if single else Chart.height
        return Chart({metric: partial(draw, metric) for metric in series}, keys, height, shares_rows=single)

    def side_figure(self, name: str) -> Chart | None:
        """One of `SIDE_FIGURES`, without the panels that could only be constant."""
        return self.over_time([metric for metric in SIDE_FIGURES[name] if not self._is_constant(metric)])

    def tradeoff(self) -> Chart | None:
        """Accuracy against concentration, with each arm's way from its first iteration to its last."""
        arms = [
            arm
            for arm in self.arms
            if not arm.untested and arm.values("f1", arm.last) and arm.values("gini", arm.last)
        ]
        arms = [
            arm
            for arm in arms
            if not any(obstacle(arms[0], arm, self.measures[name]) for name in ("gini", "f1"))
        ]

        def draw(axes: Axes) -> None:
            for arm in arms:
                pen, gini, f1 = self.pens[arm.name], arm.curve("gini"), arm.curve("f1")
                xs, ys = [point.mean for point in gini.values()], [f1[iteration].mean for iteration in gini]
                axes.plot(xs, ys, **{**pen, "marker": "", "linewidth": 1.1, "alpha": 0.6})
                axes.plot(xs[0], ys[0], **pen, markerfacecolor="white", markersize=6)
                x, y = gini[arm.last], f1[arm.last]
                axes.errorbar(x.mean, y.mean, y.margin, x.margin, **pen, markersize=7, elinewidth=1, zorder=3)
            title(axes, "Accuracy against concentration")
            axes.set(xlabel="Gini", ylabel="F1")
            _tick(axes.xaxis, self.measures["gini"])
            _tick(axes.yaxis, self.measures["f1"])

        keys = {arm.name: self.pens[arm.name] for arm in arms}
        return Chart({"tradeoff": draw}, keys, 3.6) if len(arms) > 1 else None

    def lorenz(self, shifts: Sequence[Shift]) -> Chart:
        def draw(shift: Shift, axes: Axes) -> None:
            (first, last), colour = shift.lorenz, self.pens[shift.arm]["color"]
            shares = np.linspace(0, 1, len(first))
            axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.7, linestyle=":")
            if shift.last:
                axes.plot(shares, first, color=MUTED, linewidth=1.1, linestyle="--", label="iteration 0")
                axes.fill_between(shares, first, last, color=colour, alpha=0.18, linewidth=0)
            axes.plot(shares, last, color=colour, label=f"iteration {shift.last}")
            title(axes, shift.arm)
            axes.set(xlim=(0, 1), ylim=(0, 1), ylabel="Share of slots")
            axes.set_xlabel(self.words("Tracks, least shown first"))
            axes.legend(loc="upper left", fontsize="small")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set(ticks=[0, 0.5, 1], major_formatter=PercentFormatter(1))

        width = PANEL_WIDTH * (1 if len(shifts) < 3 else 2 / 3)
        return Chart({shift.arm: partial(draw, shift) for shift in shifts}, {}, min(width, 3.8), width)

    def _is_constant(self, metric: str) -> bool:
        if metric in _SET_BY_SETTINGS and all(_SET_BY_SETTINGS[metric](arm.settings) for arm in self.arms):
            return True
        points = [point for line in self._curves(metric).values() for point in line.values()]
        return len(points) > 1 and len({self.measures[metric].write(point.mean) for point in points}) == 1

    def _real(self, metric: str) -> float | None:
        """The real log's own value, if all arms have the same."""
        return real.pop() if len(real := {arm.real.get(metric) for arm in self.arms}) == 1 else None

    def _curves(self, metric: str) -> dict[Arm, dict[int, Estimate]]:
        """Of all the arms, or of none if none has a value that can be shown."""
        hidden = [arm for arm in self.arms if arm.untested and self.measures[metric].held_out]
        curves = {arm: {} if arm in hidden else arm.curve(metric) for arm in self.arms}
        return curves if any(curves.values()) else {}

    def _lines(self, axes: Axes, lines: Mapping[Arm, Mapping[int, Estimate]]) -> None:
        for arm, line in lines.items():
            pen, means = self.pens[arm.name], np.array([point.mean for point in line.values()])
            times = [iteration * (arm.every if self.in_rounds else 1) for iteration in line]
            axes.plot(times, means, **pen, markevery=1 + len(line) // 16, label=label(arm.name))
            if (margins := np.array([point.margin or 0 for point in line.values()])).any():
                alpha = min(0.15, 0.6 / len(lines))  # Many bands on top of each other would hide the lines.
                axes.fill_between(times, means - margins, means + margins, fc=pen["color"], alpha=alpha)
        axes.set_xlabel("Round" if self.in_rounds else "Iteration")
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))

    def _dots(self, axes: Axes, lines: Mapping[Arm, Mapping[int, Estimate]]) -> None:
        for row, (arm, line) in enumerate(lines.items()):
            for point in line.values():
                axes.errorbar(point.mean, row, xerr=point.margin, **self.pens[arm.name], markersize=6)
        axes.set_yticks(range(len(lines)), [label(arm.name, 22) for arm in lines])
        axes.set_ylim(len(lines) - 0.4, -0.6)


def pens_of(collection: Collection) -> dict[str, Pen]:
    """Of all its arms, so that each keeps its pen while others finish."""
    heads = {name: control.of for name, control in collection.controls.items()} or collection.baselines
    return pens(collection.arm_names, heads)


def _tick(axis: Axis, measure: Measure) -> None:
    whole = measure.decimals == 0
    axis.set_major_locator(MaxNLocator(5, integer=whole, min_n_ticks=1, steps=[1, 2, 5, 10]))
    if whole or measure.percent:
        axis.set_major_formatter(PercentFormatter(1) if measure.percent else "{x:,.0f}")
