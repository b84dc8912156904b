"""From a template to an HTML page, and from there to the disk."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream
from markupsafe import Markup

from recloop_analytics.report.drawing import Chart, as_files, as_picture
from recloop_analytics.words import Words
from recloop_schemas.errors import InputError
from recloop_schemas.files import atomic_write
from recloop_schemas.text import counted, printable, spoken

_SIGNATURE = b'<meta name="generator" content="recloop'


def render(template: str, charts: Mapping[str, Chart | None], words: Words, **parts: Any) -> str:
    figures = {name: as_picture(chart) for name, chart in charts.items() if chart}
    page = _environment(words).get_template(template)
    return page.render({"live": False, "figures": figures, "version": version("recloop")} | parts)


def beside_page(charts: Mapping[str, Chart | None], synthetic: bool) -> dict[str, bytes | None]:
    files: dict[str, bytes | None] = {}
    for name, chart in charts.items():
        drawn = as_files(chart, synthetic) if chart else {}
        files |= {f"figures/{name}.{ending}": drawn.get(ending) for ending in ("svg", "png")}
    return files


def places(out: Path, name: str) -> tuple[Path, Path]:
    """The page and the folder for its files. It may replace an earlier page of ours, and no other file."""
    is_page = out.suffix.lower() in (".html", ".htm")
    page, folder = (out, out.with_name(f"{out.stem}_files")) if is_page else (out / name, out)
    if page.exists() and not (page.is_file() and _SIGNATURE in page.read_bytes()):
        raise InputError(f"{page} exists and is not a recloop report; choose another --out")
    if blocker := next((path for path in (folder, *folder.parents) if path.is_file()), None):
        raise InputError(f"{blocker} is a file, not a folder; choose another --out")
    return page, folder


def write_page(out: Path, name: str, html: str, beside: Mapping[str, bytes | None]) -> Path:
    """A file with no bytes is removed, since the page before may have had it."""
    page, folder = places(out, name)
    if not page.exists() and (taken := next((file for file in beside if (folder / file).exists()), None)):
        raise InputError(f"{folder / taken} exists and belongs to no report; choose another --out")
    for path, data in {page: html.encode(), **{folder / file: data for file, data in beside.items()}}.items():
        if data:
            with atomic_write(path) as file:
                file.write(data)
        else:
            path.unlink(missing_ok=True)
    return page


@cache
def _environment(words: Words) -> Environment:
    class Reworded(Extension):
        """Puts the templates' own text into the log's words, and none of the values that go into it."""

        def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
            for token in stream:
                is_prose = token.type == "data" and str(stream.name).endswith(".html")
                yield token._replace(value=words(token.value)) if is_prose else token

    def shown(value: Any) -> Any:
        return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value

    environment = Environment(
        loader=PackageLoader(__package__),
        extensions=[Reworded],
        autoescape=True,
        undefined=StrictUndefined,
        finalize=shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "n": "{:,}".format,
        "counted": lambda *what: words(counted(*what)),
        "worded": words,
        "spoken": spoken,
    }
    return environment
