"""From a template to an HTML page, and from there to the disk."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from recloop_analytics.report.drawing import Picture
from recloop_schemas.errors import InputError
from recloop_schemas.files import atomic_write
from recloop_schemas.text import counted, printable

_SIGNATURE = b'<meta name="generator" content="recloop'


def render(template: str, pictures: Mapping[str, Picture | None], **parts: Any) -> str:
    figures = {
        name: Markup(drawn.svg[drawn.svg.index("<svg") :]) for name, drawn in pictures.items() if drawn
    }
    return _environment().get_template(template).render(figures=figures, version=version("recloop"), **parts)


def beside_page(pictures: Mapping[str, Picture | None]) -> dict[str, bytes | None]:
    files: dict[str, bytes | None] = {}
    for name, drawn in pictures.items():
        files[f"figures/{name}.svg"] = drawn.svg.encode() if drawn else None
        files[f"figures/{name}.png"] = drawn.png if drawn else None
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
def _environment() -> Environment:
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
    return environment
