"""The report's tables."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from recloop_analytics import latex
from recloop_analytics.arms import Arm, Row
from recloop_analytics.collection import Collection
from recloop_analytics.measures import MEASURES
from recloop_schemas.data.ingest_report import IngestReport
from recloop_schemas.data.taste_report import TasteReport

PAPER_COLUMNS = ("f1", "precision", "recall", "gini", "popularity", "popularity_rel", "coverage", "fill_rate")
_MARKED = (
    r"Against the baseline: $\uparrow$ higher, $\downarrow$ lower, $\sim$ no clear difference (Holm, 5\%)."
)
_UNTESTED = r"$\dagger$: the accuracy test could not exercise what is personal in this arm."


class Cell(NamedTuple):
    mean: str
    margin: str = ""  # half the 95% interval
    untested: bool = False


class Standings(NamedTuple):
    """A row for each arm, in the columns of the paper's tables."""

    metrics: list[str]
    rows: dict[str, list[Cell]]

    @classmethod
    def at(cls, arms: Sequence[Arm], iteration: Callable[[Arm], int]) -> "Standings":
        metrics = [name for name in PAPER_COLUMNS if any(arm.values(name, iteration(arm)) for arm in arms)]
        metrics += ["ranking_kept"] * any(arm.settings.get("rerank", "none") != "none" for arm in arms)
        return cls(
            metrics, {arm.name: [_cell(arm, name, iteration(arm)) for name in metrics] for arm in arms}
        )

    def as_latex(self, collection: Collection, comparison: Sequence[Row]) -> str:
        """As on the page, with a mark for each of the comparison's verdicts against a baseline."""
        verdicts = {(row["arm"], row["metric"]): row["verdict"] for row in comparison if not row["control"]}
        lines, notes = [], dict[str, None]()
        for arm, cells in self.rows.items():
            means = []
            for metric, cell in zip(self.metrics, cells, strict=True):
                mark = r"\dagger" if cell.untested else latex.MARKS.get(verdicts.get((arm, metric), ""))
                means.append(latex.number(cell.mean) + (rf"\rlap{{$^{{{mark}}}$}}" if mark else ""))
                notes |= {_UNTESTED if cell.untested else _MARKED: None} if mark else {}
            margins = [cell.margin and rf"{{\scriptsize$\pm${latex.number(cell.margin)}}}" for cell in cells]
            lines.append(latex.row([latex.text(arm), *means]))
            if any(margins):
                lines[-1] += "[-0.6ex]"
                lines.append(latex.row(["", *margins]))
                notes[r"Means over seeds, $\pm$ half the 95\% interval."] = None
        headers = [latex.header(collection.measures[metric].label) for metric in self.metrics]
        return latex.tabular(
            "@{}l" + r"@{\hspace{0.9em}}r" * len(headers),
            ["Arm" if collection.is_study else "Run", *headers],
            lines,
            [*notes, *[latex.SYNTHETIC] * collection.synthetic],
        )


def settings_rows(collection: Collection) -> tuple[dict[str, list[str]], dict[str, str]]:
    """The settings that differ, with a value for each arm, and those that are one wherever they apply."""
    arms = [
        runs[0].settings | {"seed": ", ".join(str(run.settings["seed"]) for run in runs)}
        for runs in collection.by_arm().values()
    ]
    differing, shared = {}, {}
    names = dict.fromkeys(name for arm in arms for name in arm)
    parts = list(dict.fromkeys(name.partition(".")[0] for name in names))
    for name in sorted(names, key=lambda name: parts.index(name.partition(".")[0])):
        having = [arm for arm in arms if name in arm]
        if len({arm[name] for arm in having}) > 1:
            differing[name] = [_written(arm.get(name, "")) for arm in arms]
        else:
            owners = dict.fromkeys(str(arm.get(name.partition(".")[0])) for arm in having)
            note = f" ({', '.join(owners)})" if len(having) < len(arms) else ""
            shared[name] = _written(having[0][name]) + note
    return differing, shared


def readings(collection: Collection) -> list[tuple[IngestReport, list[str]]]:
    """Each dataset, with the arms that ran on it."""
    found: dict[str, tuple[IngestReport, list[str]]] = {}
    for arm, runs in collection.by_arm().items():
        started = runs[0].snapshot.folder.started
        found.setdefault(started.data, (started.reading, []))[1].append(arm)
    return list(found.values())


def fits(collection: Collection) -> list[tuple[TasteReport, list[str]]]:
    """Each way in which listeners were fitted, with the arms that have them."""
    found: dict[str, tuple[TasteReport, list[str]]] = {}
    for arm, runs in collection.by_arm().items():
        if (report := runs[0].snapshot.folder.started.taste) and arm not in collection.controls:
            found.setdefault(report.model_dump_json(), (report, []))[1].append(arm)
    return list(found.values())


def _cell(arm: Arm, metric: str, iteration: int) -> Cell:
    measure, point = MEASURES[metric], arm.curve(metric).get(iteration)
    if point is None:
        return Cell(measure.write(None))
    margin = measure.write(point.margin) if point.margin else ""
    return Cell(measure.write(point.mean), margin, bool(measure.held_out and arm.untested))


def _written(value: Any) -> str:
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
