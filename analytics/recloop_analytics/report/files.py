"""The report on disk."""

import io
from pathlib import Path

import pyarrow as pa

from recloop_analytics.arms import summarise
from recloop_analytics.collection import Collection
from recloop_analytics.formats import write_csv
from recloop_analytics.latex import comparison_table
from recloop_analytics.report.contents import Contents
from recloop_analytics.report.pages import beside_page, places, write_page

PAGE = "report.html"


def write_report(collection: Collection, out: Path) -> Path:
    """Write the page, in place of an earlier report but of no other file, and give its path."""
    places(out, PAGE)  # Refused before the work.
    contents, comparison, synthetic = Contents(collection), collection.comparison, collection.synthetic
    rows = comparison.to_pylist()
    tables = {
        "first-iteration.tex": contents.first.as_latex(collection, []),
        "last-iteration.tex": contents.last.as_latex(collection, rows),
        "comparison.tex": comparison_table(rows, collection.measures, synthetic) if rows else "",
        "summary.csv": _csv(summarise(collection.arms), synthetic),
        "comparison.csv": _csv(comparison, synthetic),
    }
    beside = {f"tables/{name}": text.encode() for name, text in tables.items()}
    return write_page(out, PAGE, contents.page(), {**beside, **beside_page(contents.charts, synthetic)})


def _csv(table: pa.Table, synthetic: bool) -> str:
    """A table can travel without its page, so it says itself if it is of synthetic data."""
    marked = table.append_column("data", pa.repeat("synthetic", len(table))) if synthetic else table
    write_csv(marked.to_reader(), text := io.StringIO())
    return text.getvalue() if len(table) else ""
