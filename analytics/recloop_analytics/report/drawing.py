"""The look of the figures, and their way to a page or a file."""

import io
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

from matplotlib import rc_context, rcParams, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from recloop_schemas.text import printable

PANEL_WIDTH = 4.6  # inches
INK, MUTED, FAINT = "#1c2430", "#5d6878", "#e4e7ec"

Pen: TypeAlias = Mapping[str, Any]
REAL_PEN: dict[str, Any] = {"color": MUTED, "linewidth": 1, "linestyle": (0, (6, 2, 1, 2, 1, 2))}

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#a2479b", "#e69f00", "#56b4e9", "#3b3b3b", "#8c6d31")
_DASHES: tuple[Any, ...] = ("-", (0, (4, 1.5)), (0, (1, 1.3)), (0, (5, 1.2, 1, 1.2)), (0, (8, 3)))
_MARKERS = "os^DvP<X>"
_STYLE: dict[str, Any] = {
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.color": INK,
    "text.parse_math": False,  # A name with two dollar signs is not a formula.
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.labelcolor": MUTED,
    "axes.edgecolor": "#b4bbc6",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "lines.linewidth": 1.7,
    "lines.markersize": 4,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.1,
    "svg.fonttype": "none",
    "svg.hashsalt": "recloop",
}
_IN_PRINT: dict[str, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "text.color": "black",
    **dict.fromkeys(("axes.labelcolor", "xtick.color", "ytick.color"), "black"),
    "axes.edgecolor": MUTED,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "figure.constrained_layout.h_pad": 0.03,
    "figure.constrained_layout.w_pad": 0.04,
}
_NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))


@dataclass(frozen=True)
class Chart:
    """A figure before it is laid out: as one file, as panels that a page arranges, or on someone's axes."""

    panels: Mapping[str, Callable[[Axes], None]]
    """Each draws itself. They are named after their metrics or arms."""
    keys: Mapping[str, Pen] = field(default_factory=dict)
    height: float = 2.7
    width: float = PANEL_WIDTH
    """Of a panel, in inches."""
    shares_rows: bool = False
    """Whether all panels have the same labels at their left."""


class Picture(NamedTuple):
    """A chart for a page, as pieces of SVG."""

    panels: dict[str, str]
    keys: dict[str, str]
    width: float


class PrintFigure(Figure):
    """Shows itself in a notebook without pyplot, and embeds its fonts as publishers ask."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png", dpi=120)
        return png.getvalue()


@contextmanager
def house_style(*, in_print: bool = False) -> Iterator[None]:
    with style.context(["default", _STYLE, _IN_PRINT if in_print else {}]), warnings.catch_warnings():
        # The PNG shows a box for a letter that its font lacks. In the SVG the browser finds another font.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def pens(arms: Sequence[str], heads: Mapping[str, str]) -> dict[str, Pen]:
    """How each arm is drawn, so that no two differ in colour alone.

    Where there are several heads of families, arms share the colour and the marker of theirs.
    """
    families: dict[str, list[str]] = {}
    for arm in arms:
        families.setdefault(heads.get(arm, arm), []).append(arm)
    if 1 < len(families) <= len(_COLOURS) and 1 < max(map(len, families.values())) <= len(_DASHES):
        return {arm: _pen(c, d) for c, family in enumerate(families.values()) for d, arm in enumerate(family)}
    return {arm: _pen(number, number) for number, arm in enumerate(arms)}


def _pen(colour: int, dash: int) -> Pen:
    return {
        "color": _COLOURS[colour % len(_COLOURS)],
        "linestyle": _DASHES[dash % len(_DASHES)],
        "marker": _MARKERS[colour % len(_COLOURS)],
    }


def label(name: str, width: int = 44) -> str:
    """A user's text, on at most two lines."""
    return textwrap.fill(printable(name), width, max_lines=2, placeholder=" …")


def title(axes: Axes, text: str) -> None:
    """Wrapped to the room that the axes have."""
    room = axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi
    axes.set_title(label(text, max(16, int(room * 112 / rcParams["font.size"]))))


def as_figure(chart: Chart, width: float, columns: int, height: float, synthetic: bool) -> Figure:
    """One figure, `width` inches wide, with each panel `height` inches tall and the legend below them."""
    rows = -(-len(chart.panels) // columns)
    figure = PrintFigure(figsize=(width, rows * height))
    for number, draw in enumerate(chart.panels.values()):
        draw(axes := figure.add_subplot(rows, columns, number + 1))
        if chart.shares_rows and number % columns:
            axes.tick_params(labelleft=False)
    extra = 0.2 * synthetic + (_legend(figure, chart.keys) if chart.keys else 0)
    figure.set_figheight(rows * height + extra)
    if synthetic:
        figure.suptitle("Synthetic data", x=0.99, ha="right", size="small", color=MUTED, style="italic")
    return figure


def on_axes(chart: Chart, all_axes: Sequence[Axes], synthetic: bool) -> None:
    """The legend goes into the first."""
    for draw, axes in zip(chart.panels.values(), all_axes, strict=True):
        draw(axes)
    if chart.keys or synthetic:
        handles = [Line2D([], [], **pen) for pen in chart.keys.values()]
        heading = "Synthetic data" if synthetic else None
        all_axes[0].legend(handles, map(label, chart.keys), handlelength=3.2, title=heading)


def as_picture(chart: Chart) -> Picture:
    panels = {}
    # Margins that are fixed line the panels up, and cost half the time of measuring them.
    with house_style(), rc_context({"figure.constrained_layout.use": chart.shares_rows}):
        for name, draw in chart.panels.items():
            figure = Figure(figsize=(chart.width, chart.height))
            if not chart.shares_rows:
                room = {"left": 0.72 / chart.width, "right": 1 - 0.2 / chart.width}
                figure.subplots_adjust(**room, bottom=0.48 / chart.height, top=1 - 0.42 / chart.height)
            draw(figure.add_subplot())
            panels[name] = _inline(figure)
        return Picture(panels, {name: _key(*pen.items()) for name, pen in chart.keys.items()}, chart.width)


def as_files(chart: Chart, synthetic: bool) -> dict[str, bytes]:
    """By their endings."""
    columns = min(len(chart.panels), round(2 * PANEL_WIDTH / chart.width))
    png, svg = io.BytesIO(), io.BytesIO()
    with house_style():
        figure = as_figure(chart, max(6, columns * chart.width), columns, chart.height, synthetic)
        figure.savefig(svg, format="svg", metadata=_NO_METADATA)
        figure.set_layout_engine("none")  # Laying out costs more than drawing, and once is enough.
        figure.savefig(png, format="png", dpi=160, metadata={"Software": None})
    return {"svg": svg.getvalue(), "png": png.getvalue()}


def _legend(figure: Figure, keys: Mapping[str, Pen]) -> float:
    """Gives the inches that it takes."""
    letters = int(figure.get_figwidth() * 140 / rcParams["font.size"])
    entries = [(Line2D([], [], **pen), label(name, min(44, letters - 9))) for name, pen in keys.items()]
    longest = max(len(line) for _, text in entries for line in text.splitlines() or [""])
    columns = max(1, min(len(keys), 6, letters // (longest + 10)))
    families = [list(family) for _, family in groupby(entries, lambda entry: entry[0].get_color())]
    if len(families) <= columns:  # A column for each colour, where that fits.
        rows, columns, blank = max(map(len, families)), len(families), (Line2D([], [], alpha=0), "")
        entries = [entry for family in families for entry in family + [blank] * (rows - len(family))]
    legend = figure.legend(
        *zip(*entries, strict=True), loc="outside lower center", ncols=columns, handlelength=3.2
    )
    return legend.get_window_extent().height / figure.dpi


@cache
def _key(*pen: tuple[str, Any]) -> str:
    figure = Figure(figsize=(0.45, 0.14))
    figure.set_layout_engine("none")
    figure.add_artist(Line2D([0, 0.5, 1], [0.5] * 3, **dict(pen), markevery=[1]))
    return _inline(figure)


def _inline(figure: Figure) -> str:
    figure.savefig(svg := io.StringIO(), format="svg", metadata=_NO_METADATA)
    return svg.getvalue()[svg.getvalue().index("<svg") :]
