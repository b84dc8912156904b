"""The view behind HTTP. It takes no SQL, and only reads."""

import re
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.resources import files
from typing import Annotated

from fastapi import FastAPI, Query, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse

from recloop_analytics.report.pages import render
from recloop_analytics.view.pacing import Paced
from recloop_analytics.view.pages import NotFoundError, Pages
from recloop_analytics.view.watch import Look, Watch
from recloop_analytics.words import Words
from recloop_schemas.errors import RecloopError

PROGRESS = "<!--progress-->"
"""Where a page has the state of its runs, which changes faster than the rest."""
REST_AFTER_LOOK, REST_AFTER_REPORT = 10, 5
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

Text = Annotated[str, Query(max_length=1000)]


class Site:
    def __init__(self, watch: Watch) -> None:
        self.pages, self.look = Pages(watch), Paced(watch.look, REST_AFTER_LOOK)
        self._drawing = threading.Lock()  # matplotlib has one style for all threads.
        self._report, self._kept = Paced(self._new_report, REST_AFTER_REPORT), ("", "")

    def report(self) -> HTMLResponse:
        """While the runs are written it may lag behind them, so that it does not slow them down."""
        look = self.look.get()
        edition, html = self._kept
        if edition != look.edition:
            edition, html = self._report.get(now=not look.is_written)
        return _with_progress(html, self.look.get(), edition)

    def page(self, make: Callable[[], str]) -> HTMLResponse:
        look = self.look.get()
        html, status = self._made(make, look)
        return _with_progress(html, look, look.edition, status)

    def prepare(self) -> None:
        """Begin on what the first pages need. Drawing takes one core, so the lookups go beside it."""
        with suppress(RecloopError), ThreadPoolExecutor(1) as beside:
            if not self.look.get().is_written:
                beside.submit(self.pages.prepare)
            self.report()

    def _new_report(self) -> tuple[str, str]:
        if self._kept[0] != (look := self.look.get()).edition:
            self._kept = look.edition, self._made(lambda: self.pages.report(look.is_written), look)[0]
        return self._kept

    def _made(self, make: Callable[[], str], look: Look) -> tuple[str, int]:
        if any(run.damage for run in look.runs):
            return _message("No numbers are shown from a damaged run."), 200
        try:
            with self._drawing:
                return make(), 200
        except NotFoundError as error:
            return _message(str(error)), 404
        except RecloopError as error:
            return _message(f"{str(error)[0].upper()}{str(error)[1:]}."), 200


def application(watch: Watch, host: str) -> FastAPI:
    """Only requests that are addressed to `host` or to loopback are answered, which keeps other sites out."""
    app, site = FastAPI(openapi_url=None), Site(watch)
    script = files(__package__).joinpath("live.js").read_text("utf-8")

    @app.middleware("http")
    async def admit(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        name = re.sub(r":\d+\Z", "", request.headers.get("host", "")).strip("[]").lower()
        if name not in (host.lower(), "localhost", "127.0.0.1", "::1"):
            return PlainTextResponse(f"address this site as {host}", 403)
        (response := await answer(request)).headers.update(_HEADERS)
        return response

    @app.exception_handler(RecloopError)
    def unreadable(_: Request, error: RecloopError) -> Response:
        return HTMLResponse(_message(str(error)), 500)

    @app.get("/")
    def report() -> Response:
        return site.report()

    @app.get("/search")
    def search(q: Text = "") -> Response:
        return site.page(lambda: site.pages.search(q))

    @app.get("/track")
    def track(id: Text, seed: int | None = None) -> Response:
        return site.page(lambda: site.pages.items("track", id, seed))

    @app.get("/artist")
    def artist(id: Text, seed: int | None = None) -> Response:
        return site.page(lambda: site.pages.items("artist", id, seed))

    @app.get("/listener")
    def listener(id: Text, run: str | None = None, first: Annotated[int, Query(ge=1)] = 1) -> Response:
        return site.page(lambda: site.pages.listener(id, run, first))

    @app.get("/progress")
    def progress() -> Response:
        return HTMLResponse(_progress(look := site.look.get()), headers={"Edition": look.edition})

    @app.get("/live.js")
    def live() -> Response:
        return Response(script, media_type="text/javascript")

    threading.Thread(target=site.prepare, daemon=True).start()
    return app


def _message(text: str) -> str:
    return render("message.html", {}, Words(), live=True, message=text)


def _progress(look: Look) -> str:
    return render("progress.html", {}, Words(), runs=look.runs, is_written=look.is_written)


def _with_progress(html: str, look: Look, edition: str, status: int = 200) -> HTMLResponse:
    filled = f'<div id="progress" data-edition="{edition}">{_progress(look)}</div>'
    return HTMLResponse(html.replace(PROGRESS, filled, 1), status)
