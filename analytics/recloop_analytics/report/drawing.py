"""The look of the figures, and their way to SVG and PNG."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from recloop_schemas.text import printable

WIDTH = 9.6  # inches
INK, MUTED, FAINT = "#1c2430", "#5d6878", "#e4e7ec"

REAL_PEN: dict[str, Any] = {"color": MUTED, "linewidth": 1, "linestyle": (0, (6, 2, 1, 2, 1, 2))}

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#a2479b", "#e69f00", "#56b4e9", "#3b3b3b", "#8c6d31")
_DASHES: tuple[Any, ...] = ("-", (0, (4, 1.5)), (0, (1, 1.3)), (0, (5, 1.2, 1, 1.2)), (0, (8, 3)))
_MARKERS = "os^DvP<X>"
_STYLE = {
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


@dataclass(frozen=True)
class Picture:
    svg: str
    png: bytes


@contextmanager
def house_style() -> Iterator[None]:
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # The PNG shows a box for a letter that its font lacks. In the SVG the browser finds another font.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def pens(arms: Sequence[str], heads: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """How each arm is drawn. Where there are several heads of families, arms share the colour of theirs."""
    families: dict[str, list[str]] = {}
    for arm in arms:
        families.setdefault(heads.get(arm, arm), []).append(arm)
    if 1 < len(families) <= len(_COLOURS) and 1 < max(map(len, families.values())) <= len(_DASHES):
        return {
            arm: _pen(c, d, d) for c, family in enumerate(families.values()) for d, arm in enumerate(family)
        }
    return {arm: _pen(number, number // len(_COLOURS), number) for number, arm in enumerate(arms)}


def _pen(colour: int, dash: int, marker: int) -> dict[str, Any]:
    return {
        "color": _COLOURS[colour % len(_COLOURS)],
        "linestyle": _DASHES[dash % len(_DASHES)],
        "marker": _MARKERS[marker % len(_MARKERS)],
    }


def label(name: str, width: int = 44) -> str:
    """A user's text, on at most two lines."""
    return textwrap.fill(printable(name), width, max_lines=2, placeholder=" …")


def panels(count: int, columns: int, height: float, keys: int = 0) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, each `height` inches tall, with room for a legend of `keys` entries."""
    rows = -(-count // columns)
    figure = Figure(figsize=(WIDTH, rows * height + 0.3 + 0.09 * keys))
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def legend(figure: Figure, keys: Mapping[str, Mapping[str, Any]]) -> None:
    entries = [(Line2D([], [], **pen), label(name)) for name, pen in keys.items()]
    longest = max(len(line) for _, text in entries for line in text.splitlines() or [""])
    columns = min(len(keys), 6, 120 // (longest + 9))
    families = [list(family) for _, family in groupby(entries, lambda entry: entry[0].get_color())]
    if len(families) <= columns:  # A column for each colour, where that fits.
        rows, columns, blank = max(map(len, families)), len(families), (Line2D([], [], alpha=0), "")
        entries = [entry for family in families for entry in family + [blank] * (rows - len(family))]
    figure.legend(*zip(*entries, strict=True), loc="outside lower center", ncols=columns, handlelength=3.2)


def picture(figure: Figure, synthetic: bool) -> Picture:
    if synthetic:
        figure.suptitle("Synthetic data", x=0.99, ha="right", size=8.5, color=MUTED, style="italic")
    png, svg = io.BytesIO(), io.StringIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    figure.set_layout_engine("none")  # Laying out costs more than drawing, and once is enough.
    figure.savefig(png, format="png", dpi=160, metadata={"Software": None})
    return Picture(svg.getvalue(), png.getvalue())
