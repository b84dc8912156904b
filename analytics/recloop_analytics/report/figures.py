"""The report's figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from recloop_analytics.arms import Arm
from recloop_analytics.collection import Collection
from recloop_analytics.comparability import obstacle
from recloop_analytics.measures import Measure
from recloop_analytics.report.drawing import MUTED, REAL_PEN, label, legend, panels, pens
from recloop_analytics.report.shifts import Shift
from recloop_analytics.statistics import Estimate


@dataclass(frozen=True)
class Figures:
    arms: Sequence[Arm]
    pens: Mapping[str, Mapping[str, Any]]
    measures: Mapping[str, Measure]
    in_rounds: bool

    @classmethod
    def of(cls, collection: Collection) -> Self:
        heads = {name: control.of for name, control in collection.controls.items()} or collection.baselines
        return cls(
            collection.arms, pens(list(collection.by_arm()), heads), collection.measures, collection.in_rounds
        )

    def over_time(self, metrics: Sequence[str]) -> Figure | None:
        """A panel for each of the metrics that has values: lines, or dots where there is one iteration."""
        series = {metric: lines for metric in metrics if (lines := self._curves(metric))}
        if not series:
            return None
        single = all(len(line) <= 1 for lines in series.values() for line in lines.values())
        height = 0.9 + 0.3 * len(self.arms) if single else 2.7
        figure, all_axes = panels(len(series), 2, height, 0 if single else len(self.arms))
        keys = dict(self.pens)
        for axes, (metric, lines) in zip(all_axes, series.items(), strict=True):
            axes.set_title(label(self.measures[metric].label))
            (self._dots if single else self._lines)(axes, lines)
            _tick(axes.xaxis if single else axes.yaxis, self.measures[metric])
            if (
                len(real := {arm.real.get(metric) for arm in lines}) == 1
                and (value := real.pop()) is not None
            ):
                (axes.axvline if single else axes.axhline)(value, **REAL_PEN)
                keys["real plays"] = REAL_PEN
        for axes in all_axes[1::2] if single else ():
            axes.tick_params(labelleft=False)
        if keys := {name: pen for name, pen in keys.items() if not single or pen is REAL_PEN}:
            legend(figure, keys)
        return figure

    def tradeoff(self) -> Figure | None:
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
        if len(arms) < 2:
            return None
        figure, (axes,) = panels(1, 1, 4.2, len(arms))
        for arm in arms:
            pen, gini, f1 = self.pens[arm.name], arm.curve("gini"), arm.curve("f1")
            xs, ys = [point.mean for point in gini.values()], [f1[iteration].mean for iteration in gini]
            axes.plot(xs, ys, **{**pen, "marker": "", "linewidth": 1.1, "alpha": 0.6})
            axes.plot(xs[0], ys[0], **pen, markerfacecolor="white", markersize=6)
            x, y = gini[arm.last], f1[arm.last]
            axes.errorbar(x.mean, y.mean, y.margin, x.margin, **pen, markersize=7, elinewidth=1, zorder=3)
        axes.set(title="Accuracy against concentration", xlabel="Gini", ylabel="F1")
        legend(figure, {arm.name: self.pens[arm.name] for arm in arms})
        return figure

    def lorenz(self, shifts: Sequence[Shift]) -> Figure:
        columns = min(len(shifts), 4 if len(shifts) in (4, 7, 8) or len(shifts) > 9 else 3)
        figure, all_axes = panels(len(shifts), columns, {1: 4.2, 2: 4.0, 3: 3.1, 4: 2.6}[columns])
        for number, (axes, shift) in enumerate(zip(all_axes, shifts, strict=True)):
            (first, last), colour = shift.lorenz, self.pens[shift.arm]["color"]
            shares = np.linspace(0, 1, len(first))
            axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.7, linestyle=":")
            if shift.last:
                axes.plot(shares, first, color=MUTED, linewidth=1.1, linestyle="--", label="iteration 0")
                axes.fill_between(shares, first, last, color=colour, alpha=0.18, linewidth=0)
            axes.plot(shares, last, color=colour, label=f"iteration {shift.last}")
            axes.set_title(label(shift.arm, 92 // columns), size=9.5)
            axes.set(xlim=(0, 1), ylim=(0, 1), box_aspect=1)
            axes.legend(loc="upper left", fontsize=8.5)
            for axis in (axes.xaxis, axes.yaxis):
                axis.set(ticks=[0, 0.5, 1], major_formatter=PercentFormatter(1))
            if number % columns == 0:
                axes.set_ylabel("Share of slots")
            if number >= len(shifts) - columns:
                axes.set_xlabel("Tracks, least shown first")
        return figure

    def _curves(self, metric: str) -> dict[Arm, dict[int, Estimate]]:
        """Of all the arms, or of none if none has a value that can be shown."""
        hidden = [arm for arm in self.arms if arm.untested and self.measures[metric].held_out]
        curves = {arm: {} if arm in hidden else arm.curve(metric) for arm in self.arms}
        return curves if any(curves.values()) else {}

    def _lines(self, axes: Axes, lines: Mapping[Arm, Mapping[int, Estimate]]) -> None:
        for arm, line in lines.items():
            pen, means = self.pens[arm.name], np.array([point.mean for point in line.values()])
            times = [iteration * (arm.every if self.in_rounds else 1) for iteration in line]
            axes.plot(times, means, **pen, markevery=1 + len(line) // 16)
            if (margins := np.array([point.margin or 0 for point in line.values()])).any():
                axes.fill_between(times, means - margins, means + margins, fc=pen["color"], alpha=0.15)
        axes.set_xlabel("Round" if self.in_rounds else "Iteration")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))

    def _dots(self, axes: Axes, lines: Mapping[Arm, Mapping[int, Estimate]]) -> None:
        for row, (arm, line) in enumerate(lines.items()):
            for point in line.values():
                axes.errorbar(point.mean, row, xerr=point.margin, **self.pens[arm.name], markersize=6)
        axes.set_yticks(range(len(lines)), [label(arm.name, 32) for arm in lines])
        axes.set_ylim(len(lines) - 0.4, -0.6)


def _tick(axis: Axis, measure: Measure) -> None:
    whole = measure.decimals == 0
    axis.set_major_locator(MaxNLocator(5, integer=whole, min_n_ticks=1, steps=[1, 2, 5, 10]))
    if whole or measure.percent:
        axis.set_major_formatter(PercentFormatter(1) if measure.percent else "{x:,.0f}")
