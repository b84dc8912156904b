"""The HTTP contract as a web application."""

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, TypeVar

import pyarrow as pa
from fastapi import Depends, FastAPI, HTTPException, Path, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.requests import ClientDisconnect

from recloop_recommenders.remote import wire
from recloop_recommenders.remote.served import ConflictError, Served
from recloop_schemas.errors import RecloopError

MAX_UPLOAD_BYTES, MAX_REQUEST_BYTES, MAX_SLOTS = 4 << 30, 256 << 20, 1 << 26
SLOTS_AT_ONCE = 1 << 17
SECONDS_BEFORE_ACCEPTED = 1
"""A training that takes longer is answered with 202, and the client polls."""

T = TypeVar("T")


def application(served: Served, token: str | None) -> FastAPI:
    """With no token, only requests addressed to loopback are answered, which keeps web pages out."""

    async def admit(
        request: Request,
        given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    ) -> None:
        if token and not secrets.compare_digest(
            (given.credentials if given else "").encode(), token.encode()
        ):
            raise HTTPException(401, f"this server wants the bearer token in its {wire.TOKEN_VARIABLE}")
        if not token and not wire.is_loopback(request.url.hostname or ""):
            raise HTTPException(403, "without a token this server answers only as localhost")

    app = FastAPI(title="recloop recommender", version="1", dependencies=[Depends(admit)], redoc_url=None)
    trainer = ThreadPoolExecutor(1, "training")

    for failure, status in (
        (ValueError, 422),
        (ConflictError, 409),
        (RecloopError, 500),
        (ClientDisconnect, 400),
    ):
        app.add_exception_handler(failure, _reply_with(status))

    @app.get("/night")
    async def night() -> wire.ServerState:
        """Which night the server has."""
        return served.state

    @app.put("/catalogue", openapi_extra={"requestBody": _content(wire.CatalogueUpload)})
    async def catalogue(request: Request, version: str) -> wire.ServerState:
        """The items of the upload of night 0 that has this version."""
        served.expect(await _body(request, wire.CatalogueUpload, MAX_UPLOAD_BYTES), version)
        return served.state

    @app.put("/nights/{night}", openapi_extra={"requestBody": _content(wire.Upload)})
    async def upload(
        request: Request,
        response: Response,
        night: Annotated[int, Path(ge=0)],
        version: str,
        previous: str | None = None,
        unchanged: Annotated[int, Query(ge=0)] = 0,
        rounds: Annotated[int, Query(ge=0)] = 0,
    ) -> wire.ServerState:
        """Keep `unchanged` sessions of version `previous`, add these, and retrain. Night 0 starts anew."""
        sessions = await _body(request, wire.Upload, MAX_UPLOAD_BYTES)
        if train := served.accept(sessions, night, version, previous, unchanged, rounds):
            await asyncio.wait([asyncio.wrap_future(trainer.submit(train))], timeout=SECONDS_BEFORE_ACCEPTED)
        response.status_code = 202 if served.state.training else 200
        return served.state

    @app.post(
        "/playlists",
        openapi_extra={"requestBody": _content(wire.PlaylistRequests)},
        responses={200: _content(wire.PlaylistAnswers)},
    )
    async def playlists(
        request: Request,
        night: int | None = None,
        version: str | None = None,
        length: Annotated[int, Query(ge=1, le=100_000)] = served.length,
        scores: bool = False,
    ) -> Response:
        """A playlist for each query, from the named night and version or not at all."""
        requests = await _body(request, wire.PlaylistRequests, MAX_REQUEST_BYTES)
        if len(requests) * length > MAX_SLOTS:
            raise HTTPException(413, f"ask for at most {MAX_SLOTS:,} items at a time")
        # In parts, so that other requests get their turns in between. All must come from one model.
        night, version = served.state.night if night is None else night, version or served.state.version
        parts, size, media_type = [], max(1, SLOTS_AT_ONCE // length), _media_type(request)
        for first in range(0, max(1, len(requests)), size):
            await asyncio.sleep(0.001 if first else 0)
            parts.append(served.playlists(requests.slice(first, size), night, version, length, scores))
        answer = await _aside(
            len(parts) > 1, wire.encode, wire.PlaylistAnswers, pa.concat_tables(parts), media_type
        )
        return Response(answer, media_type=media_type)

    return app


def _reply_with(status: int) -> Any:
    async def reply(_: Request, error: Exception) -> Response:
        return JSONResponse({"detail": str(error)[:1000]}, status)

    return reply


def _media_type(request: Request) -> str:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type not in (wire.JSON, wire.ARROW):
        raise HTTPException(415, f"set Content-Type to {wire.JSON} or {wire.ARROW}")
    return media_type


async def _body(request: Request, body: type[wire.Body], limit: int) -> pa.Table:
    if "content-length" not in request.headers:
        raise HTTPException(411, "set Content-Length")
    if int(request.headers["content-length"]) > limit:
        raise HTTPException(413, f"a body may have at most {limit:,} bytes")
    media_type = _media_type(request)
    content = await request.body()
    return await _aside(len(content) > 1 << 20, wire.decode, body, content, media_type)


async def _aside(is_large: bool, work: Callable[..., T], *arguments: Any) -> T:
    """On another thread, if it is worth the handover."""
    return await asyncio.to_thread(work, *arguments) if is_large else work(*arguments)


def _content(body: type[wire.Body]) -> dict[str, Any]:
    arrow = {
        "schema": {"type": "string", "format": "binary", "description": "The same columns as an IPC stream."}
    }
    return {"content": {wire.JSON: {"schema": body.model_json_schema()}, wire.ARROW: arrow}}
