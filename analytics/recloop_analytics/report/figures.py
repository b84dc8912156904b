"""The report's figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from recloop_analytics.comparison import Arm
from recloop_analytics.measures import MEASURES
from recloop_analytics.report.drawing import MUTED, label, legend, panels
from recloop_analytics.report.shifts import Shift
from recloop_analytics.statistics import Estimate


@dataclass(frozen=True)
class Figures:
    arms: Sequence[Arm]
    pens: Mapping[str, Mapping[str, Any]]

    def over_time(self, metrics: Sequence[str]) -> Figure | None:
        """A panel for each of the metrics that has values: lines, or dots where there is one iteration."""
        series = {metric: {arm.name: arm.curve(metric) for arm in self.arms} for metric in metrics}
        series = {metric: lines for metric, lines in series.items() if any(lines.values())}
        if not series:
            return None
        single = all(len(line) <= 1 for lines in series.values() for line in lines.values())
        height = 0.9 + 0.3 * len(self.arms) if single else 2.7
        figure, all_axes = panels(len(series), 2, height, 0 if single else len(self.arms))
        for axes, (metric, lines) in zip(all_axes, series.items(), strict=True):
            axes.set_title(MEASURES[metric].label)
            (self._dots if single else self._lines)(axes, lines)
            _tick(axes.xaxis if single else axes.yaxis, metric)
        for axes in all_axes[1::2] if single else ():
            axes.tick_params(labelleft=False)
        if not single:
            legend(figure, self.pens)
        return figure

    def tradeoff(self) -> Figure | None:
        """Accuracy against concentration, with each arm's way from its first iteration to its last."""
        arms = [arm for arm in self.arms if arm.values("f1", arm.last) and arm.values("gini", arm.last)]
        if len(arms) < 2:
            return None
        figure, (axes,) = panels(1, 1, 4.2, len(arms))
        for arm in arms:
            pen, gini, f1 = self.pens[arm.name], arm.curve("gini"), arm.curve("f1")
            xs, ys = [point.mean for point in gini.values()], [f1[iteration].mean for iteration in gini]
            axes.plot(xs, ys, **{**pen, "marker": "", "linewidth": 1.1, "alpha": 0.6})
            axes.plot(xs[0], ys[0], **pen, markerfacecolor="white", markersize=6)
            x, y = gini[arm.last], f1[arm.last]
            axes.errorbar(x.mean, y.mean, _margin(y), _margin(x), **pen, markersize=7, elinewidth=1, zorder=3)
        axes.set(title="Accuracy against concentration", xlabel="Gini", ylabel="F1")
        legend(figure, {arm.name: self.pens[arm.name] for arm in arms})
        return figure

    def lorenz(self, shifts: Sequence[Shift]) -> Figure:
        columns = min(len(shifts), 4 if len(shifts) in (4, 7, 8) or len(shifts) > 9 else 3)
        figure, all_axes = panels(len(shifts), columns, {1: 4.2, 2: 4.0, 3: 3.1, 4: 2.6}[columns])
        for number, (axes, shift) in enumerate(zip(all_axes, shifts, strict=True)):
            (first, last), colour = shift.lorenz, self.pens[shift.run.arm]["color"]
            shares = np.linspace(0, 1, len(first))
            axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.7, linestyle=":")
            if shift.last:
                axes.plot(shares, first, color=MUTED, linewidth=1.1, linestyle="--", label="iteration 0")
                axes.fill_between(shares, first, last, color=colour, alpha=0.18, linewidth=0)
            axes.plot(shares, last, color=colour, label=f"iteration {shift.last}")
            axes.set_title(label(shift.run.arm, 92 // columns), size=9.5)
            axes.set(xlim=(0, 1), ylim=(0, 1), box_aspect=1)
            axes.legend(loc="upper left", fontsize=8.5)
            for axis in (axes.xaxis, axes.yaxis):
                axis.set(ticks=[0, 0.5, 1], major_formatter=PercentFormatter(1))
            if number % columns == 0:
                axes.set_ylabel("Share of slots")
            if number >= len(shifts) - columns:
                axes.set_xlabel("Tracks, least shown first")
        return figure

    def _lines(self, axes: Axes, lines: Mapping[str, Mapping[int, Estimate]]) -> None:
        for name, line in lines.items():
            pen, means = self.pens[name], np.array([point.mean for point in line.values()])
            axes.plot(list(line), means, **pen, markevery=1 + len(line) // 16)
            if (margins := np.array([_margin(point) for point in line.values()])).any():
                axes.fill_between(list(line), means - margins, means + margins, fc=pen["color"], alpha=0.15)
        axes.set_xlabel("Iteration")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))

    def _dots(self, axes: Axes, lines: Mapping[str, Mapping[int, Estimate]]) -> None:
        for row, (name, line) in enumerate(lines.items()):
            for point in line.values():
                axes.errorbar(point.mean, row, xerr=_margin(point), **self.pens[name], markersize=6)
        axes.set_yticks(range(len(lines)), [label(name, 32) for name in lines])
        axes.set_ylim(len(lines) - 0.4, -0.6)


def _margin(point: Estimate) -> float:
    return 0 if point.high is None else point.high - point.mean


def _tick(axis: Axis, metric: str) -> None:
    whole = MEASURES[metric].decimals == 0
    axis.set_major_locator(MaxNLocator(5, integer=whole, min_n_ticks=1, steps=[1, 2, 5, 10]))
    if whole:
        axis.set_major_formatter("{x:,.0f}")
