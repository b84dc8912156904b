"""Tables to paste into a paper. They need only the booktabs package, and users' text stays text in them."""

import math
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from recloop_analytics.comparison import HIGHER, LOWER, NO_DIFFERENCE, NOT_SHOWN
from recloop_analytics.measures import MEASURES, Measure, with_own
from recloop_schemas.text import counted, printable

MARKS = {HIGHER: r"\uparrow", LOWER: r"\downarrow", NO_DIFFERENCE: r"\sim"}
SYNTHETIC = "Synthetic data."

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # After a line break they would be read as its options.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "†": r"\dag{}"}
)
_PLAIN = """arm artist baseline control difference high iteration low margin mean metric
playlists plays position rank reason round rounds run seed seeds sessions source title value verdict"""
_HEADERS = {name: name.capitalize() for name in _PLAIN.split()} | {
    "artist_id": "Artist id",
    "artist_name": "Artist",
    "baseline_mean": "Baseline's mean",
    "catalogue_share": "Share of catalogue",
    "exposure_share": "Share of slots",
    "item_id": "Item",
    "listener_id": "Listener",
    "margin_verdict": "Within margin",
    "p_holm": "p (Holm)",
    "play_share": "Share of plays",
    "seeds_needed": "Seeds needed",
}
_OF_METRIC = ("mean", "baseline_mean", "difference", "low", "high", "margin")
_COMPARED = {"arm", "baseline", "metric", "seeds", "p_holm", "verdict", "margin_verdict", *_OF_METRIC}


def text(value: object) -> str:
    return "" if value is None else printable(str(value)).translate(_ESCAPES)


def number(written: str) -> str:
    """A number as `Measure` writes it, with real signs."""
    digits, _, exponent = written.partition("e-")
    power = (
        rf"${{\times}}10^{{-{int(exponent.rstrip('%'))}}}$" + r"\%" * ("%" in exponent) if exponent else ""
    )
    return re.sub(r"[-+]", r"$\g<0>$", text(digits)) + power


def header(label: str, side: str = "r") -> str:
    """On two lines if it is long, so that the column is no wider than its numbers need."""
    lines = textwrap.wrap(label, max(10, len(label) * 2 // 3), break_long_words=False, break_on_hyphens=False)
    joined = r"\\".join(map(text, lines))
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{joined}\end{{tabular}}" if len(lines) > 1 else joined


def tabular(columns: str, headers: Sequence[str], lines: Iterable[str], notes: Sequence[str] = ()) -> str:
    """`lines` and `notes` are LaTeX already."""
    below = [
        row([rf"\multicolumn{{{len(headers)}}}{{@{{}}l@{{}}}}{{\footnotesize {note}}}"]) for note in notes
    ]
    parts = [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        row(headers),
        r"\midrule",
        *lines,
        r"\bottomrule",
    ]
    return "\n".join([*parts, *below, r"\end{tabular}", ""])


def row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def on_the_point(column: Sequence[str]) -> list[str]:
    """Numbers as `Measure` writes them, padded so that a column set to the right aligns at the point."""
    tails = [re.sub(r"^[-+]?[\d,]*", "", cell) if re.match(r"[-+]?\d", cell) else None for cell in column]
    longest = max((len(tail) for tail in tails if tail and tail.startswith(".")), default=0)

    def padding(tail: str | None) -> str:
        if tail is None or len(tail) >= longest:
            return ""
        return rf"\phantom{{{('.' + '0' * longest)[len(tail) : longest]}}}"

    return [number(cell) + padding(tail) for cell, tail in zip(column, tails, strict=True)]


def comparison_table(
    rows: Sequence[Mapping[str, Any]], measures: Mapping[str, Measure], synthetic: bool
) -> str:
    """Rows of the view `comparison`, under a heading for each pair of arms."""
    own = [measures[each["metric"]] for each in rows]
    columns = [
        on_the_point([_of_metric(measure, name, each[name]) for measure, each in zip(own, rows, strict=True)])
        for name in ("baseline_mean", "mean", "difference")
    ]
    lines = []
    for (arm, baseline), pair in groupby(enumerate(rows), lambda each: (each[1]["arm"], each[1]["baseline"])):
        for place, (at, each) in enumerate(pair):
            if not place:
                heading = (
                    rf"\textbf{{{text(arm)}}} against {text(baseline)}, {counted(each['seeds'], 'seed')}"
                )
                lines += [*[r"\addlinespace"] * bool(at), row([rf"\multicolumn{{7}}{{@{{}}l}}{{{heading}}}"])]
            ends = [_of_metric(own[at], "difference", each[end]) for end in ("low", "high")]
            verdict = _verdict(each["verdict"])
            if each["margin_verdict"] and each["margin_verdict"] != NOT_SHOWN:
                verdict += f", {text(each['margin_verdict'])}"
            cells = [*(column[at] for column in columns), _interval(*ends), _p(each["p_holm"]), verdict]
            lines.append(row([_name(own[at].label + " (%)" * own[at].percent), *cells]))
    headers = ["Metric", "Baseline", "Arm", "Difference", r"95\% interval", "$p$ (Holm)", "Verdict"]
    notes = [r"Paired two-sided $t$-tests at 5\%; the intervals are not corrected."]
    margins = {
        measure.label: each["margin"] for measure, each in zip(own, rows, strict=True) if each["margin"]
    }
    notes += [f"Margin for {text(name)}: {margin:g}." for name, margin in margins.items()]
    return tabular("@{}lrrrcrl@{}", headers, lines, notes + [SYNTHETIC] * synthetic)


def result_table(names: Sequence[str], rows: Sequence[Sequence[Any]], numeric: Sequence[bool]) -> str:
    """Any query's result. Columns that recloop knows get their labels, and `low` and `high` one interval."""
    by_name = [dict(zip(names, cells, strict=True)) for cells in rows]
    metrics = [str(each.get("metric")) for each in by_name]
    measures = {name: Measure(name, 4) for name in metrics} | with_own(metrics, {})
    if set(names) >= _COMPARED | {"reason", "control"} and len(set(names)) == len(names) and rows:
        return comparison_table(by_name, measures, synthetic=False)

    def written(at: int) -> list[str]:
        name, values = names[at], [cells[at] for cells in rows]
        if name in _OF_METRIC and "metric" in names and all(metric in MEASURES for metric in metrics):
            return [_of_metric(measures[m], name, v, "%") for m, v in zip(metrics, values, strict=True)]
        return _rounded(name, values)

    columns: list[tuple[str, str, list[str]]] = []
    for at, name in enumerate(names):
        label = MEASURES[name].label if name in MEASURES else _HEADERS.get(name, name)
        values = [cells[at] for cells in rows]
        if at and list(names[at - 1 : at + 1]) == ["low", "high"] and numeric[at - 1] and numeric[at]:
            columns[-1] = "c", "Interval", list(map(_interval, written(at - 1), written(at)))
        elif numeric[at]:
            cells = list(map(_p, values)) if name in ("p", "p_holm") else on_the_point(written(at))
            columns.append(("r", header(label), cells))
        elif name == "metric":
            columns.append(("l", label, [text(measures[str(value)].label) for value in values]))
        else:
            columns.append(
                ("l", header(label, "l"), list(map(_verdict if name == "verdict" else text, values)))
            )
    sides, headers, cells_by_column = zip(*columns, strict=True)
    return tabular("".join(sides), headers, map(row, zip(*cells_by_column, strict=True)))


def _name(label: str) -> str:
    return header(label, "l") if len(label) > 24 else text(label)


def _of_metric(measure: Measure, column: str, value: float | None, unit: str = "") -> str:
    if value is None:
        return ""
    written = measure.write_change(value, "+" * (column == "difference"), unit=False)
    return written + unit * measure.percent


def _rounded(name: str, values: Sequence[Any]) -> list[str]:
    """To a metric's usual decimals, or else to about four digits of the largest."""
    finite = [abs(float(value)) for value in values if value is not None and math.isfinite(value)]
    digits = len(str(int(largest))) if (largest := max(finite, default=0)) >= 1 else 0
    is_whole = all(isinstance(value, int) or str(value).lstrip("-").isdecimal() for value in values if value)
    measure = MEASURES.get(name) or Measure(name, 0 if is_whole else max(0, 4 - digits))

    def one(value: Any) -> str:
        if value is None or not math.isfinite(value) or (is_whole and name not in MEASURES and digits < 5):
            return "" if value is None else str(value)
        if is_whole and name not in MEASURES:
            return str(value) if name.endswith(("id", "seed")) else f"{value:,}"
        return measure.write(float(value))

    return list(map(one, values))


def _interval(low: str, high: str) -> str:
    return f"{{[}}{number(low)}, {number(high)}{{]}}" if low and high else ""


def _p(value: float | None) -> str:
    return "" if value is None else "$<$0.001" if value < 0.001 else f"{value:.3f}"


def _verdict(verdict: object) -> str:
    word = "unclear" if verdict == NO_DIFFERENCE else text(verdict)
    return f"${MARKS[str(verdict)]}$ {word}" if str(verdict) in MARKS else text(verdict)
