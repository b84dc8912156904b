"""Putting the report together and on disk."""

import io
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow as pa
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from recloop_analytics.arms import summarise
from recloop_analytics.collection import Collection
from recloop_analytics.formats import WRITERS
from recloop_analytics.report import tables
from recloop_analytics.report.drawing import Picture, house_style, picture
from recloop_analytics.report.figures import Figures
from recloop_analytics.report.findings import Findings
from recloop_analytics.report.shifts import Shift, shift_of
from recloop_schemas.errors import InputError
from recloop_schemas.files import atomic_write
from recloop_schemas.text import counted, printable

DETAILED_ARMS = 24
"""The most arms that get a Lorenz curve, winners and losers."""

_SIGNATURE = b'<meta name="generator" content="recloop'


def write_report(collection: Collection, out: Path) -> Path:
    """Write the page, in place of an earlier report but of no other file, and give its path."""
    is_page = out.suffix.lower() in (".html", ".htm")
    page, folder = (out, out.with_name(f"{out.stem}_files")) if is_page else (out / "report.html", out)
    if page.exists() and not (page.is_file() and _SIGNATURE in page.read_bytes()):
        raise InputError(f"{page} exists and is not a recloop report; choose another --out")
    if blocker := next((path for path in (folder, *folder.parents) if path.is_file()), None):
        raise InputError(f"{blocker} is a file, not a folder; choose another --out")
    if not collection.counted:
        raise InputError(
            f"nothing to report yet: no {'run' if collection.is_study else 'iteration'} has finished"
        )

    detailed = [runs for arm, runs in collection.by_arm().items() if arm not in collection.controls]
    shifts = [shift_of(runs) for runs in detailed[:DETAILED_ARMS]]
    first = tables.Standings.at(collection.arms, lambda _: 0)
    last = tables.Standings.at(collection.arms, lambda arm: arm.last)
    comparison, pictures = collection.comparison, _pictures(collection, shifts)
    heading = "Synthetic data" if collection.synthetic else ""
    beside: dict[str, bytes | None] = {
        "tables/first-iteration.tex": _text("latex", first.written(heading)),
        "tables/last-iteration.tex": _text("latex", last.written(heading)),
        "tables/summary.csv": _text("csv", _marked(summarise(collection.arms), collection)),
        "tables/comparison.csv": _text("csv", _marked(comparison, collection)),
        "tables/comparison.tex": _text("latex", _marked(comparison, collection)),
    }
    for name, drawn in pictures.items():
        beside[f"figures/{name}.svg"] = drawn.svg.encode() if drawn else None
        beside[f"figures/{name}.png"] = drawn.png if drawn else None
    html = _page(collection, pictures, shifts=shifts, first=first, last=last)

    had_report = page.exists()
    if not had_report and (taken := next((name for name in beside if (folder / name).exists()), None)):
        raise InputError(f"{folder / taken} exists and belongs to no report; choose another --out")
    for path, data in {page: html.encode(), **{folder / name: data for name, data in beside.items()}}.items():
        if data:
            with atomic_write(path) as file:
                file.write(data)
        else:
            path.unlink(missing_ok=True)  # The report before may have had it.
    return page


def _pictures(collection: Collection, shifts: list[Shift]) -> dict[str, Picture | None]:
    with house_style():
        draw = Figures.of(collection)
        figures = {
            "overview": draw.over_time(collection.shown),
            "tradeoff": draw.tradeoff(),
            "lorenz": draw.lorenz(shifts),
            "playlists": draw.over_time(
                ("artist_gini", "rank_gini", "long_tail_share", "overlap", "fill_rate", "ranking_kept")
            ),
            "listening": draw.over_time(
                ("listen_gini", "listen_coverage", "listen_popularity", "session_length")
            ),
            "listeners": draw.over_time(("listener_artists", "repeat_share", "listener_similarity")),
        }
        return {
            name: picture(figure, collection.synthetic) if figure else None
            for name, figure in figures.items()
        }


def _page(collection: Collection, pictures: Mapping[str, Picture | None], **parts: Any) -> str:
    def shown(value: Any) -> Any:
        return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"n": "{:,}".format, "counted": counted}
    differing, shared = tables.settings_rows(collection)
    return environment.get_template("page.html").render(
        collection=collection,
        arms=collection.arms,
        pens=Figures.of(collection).pens,
        figures={name: Markup(p.svg[p.svg.index("<svg") :]) for name, p in pictures.items() if p},
        readings=tables.readings(collection),
        differing=differing,
        shared=shared,
        findings=Findings(collection),
        measures=collection.measures,
        version=version("recloop"),
        **parts,
    )


def _marked(table: pa.Table, collection: Collection) -> pa.Table:
    """A table can travel without its page, so it says itself if it is of synthetic data."""
    return table.append_column("data", pa.repeat("synthetic", len(table))) if collection.synthetic else table


def _text(text_format: str, table: pa.Table) -> bytes | None:
    text = io.StringIO()
    WRITERS[text_format](table.to_reader(), text)
    return text.getvalue().encode() if len(table) else None
