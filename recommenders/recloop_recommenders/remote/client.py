"""The user's recommender behind HTTP, as a run sees it."""

import hashlib
import time
from functools import cached_property
from typing import Any

import httpx
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import ValidationError
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from recloop_recommenders.plugins.validation import checked_ranking
from recloop_recommenders.protocol import Notify, Queries, Ranking, TrainingLog
from recloop_recommenders.remote import wire
from recloop_recommenders.remote.ids import ItemIds
from recloop_schemas.data.arrays import EMPTY
from recloop_schemas.errors import InputError, RecloopError
from recloop_schemas.settings.algorithms import RemoteSettings

POLL_SECONDS, PIECE_BYTES = 0.05, 1 << 20
MAX_QUERIES = 2048
"""In one request, so that a slow server can answer it in time."""
RETRIED = (408, 429, 500, 502, 503, 504)


class RemoteRecommender:
    """A night's version is a hash of all uploads up to it, so a server can never answer from another log.

    Nights are uploaded only when a playlist is needed. A resumed run thus skips those that the server has.
    """

    def __init__(self, settings: RemoteSettings, notify: Notify) -> None:
        self._settings, self._notify = settings, notify
        self._token = wire.token()
        if not (self._token.isascii() and self._token.isprintable()):
            raise InputError(f"{wire.TOKEN_VARIABLE} may hold only printable ASCII")
        try:
            self._client = httpx.Client(
                base_url=settings.name,
                headers={"Authorization": f"Bearer {self._token}"} if self._token else {},
                timeout=settings.timeout,
                trust_env=not wire.is_loopback(httpx.URL(settings.name).host),
            )
        except httpx.InvalidURL as error:
            raise InputError(f"setting 'algorithm': {settings.name} is not an address: {error}") from None
        self._unsent: list[tuple[TrainingLog, str, str]] = []  # with the version before, and its own

    @cached_property
    def _traits(self) -> wire.ServerState:
        return self._state()

    @property
    def personal(self) -> bool:
        return self._traits.personal

    @property
    def deterministic(self) -> bool:
        return self._traits.deterministic

    def fit(self, log: TrainingLog) -> None:
        self._ids, self._unsent = ItemIds(log.catalogue), []
        self._version = hashlib.sha256(
            ascii(log.catalogue.table.select([0, 1]).to_pydict()).encode()
            + log.catalogue.rounds.tobytes() * bool(log.catalogue.last_release)
        ).hexdigest()
        self.update(log)

    def update(self, log: TrainingLog) -> None:
        previous, fresh = self._version, log.fresh
        version = hashlib.sha256(f"{previous} {log.unchanged} {len(fresh)}".encode())
        for array in (fresh.offsets, fresh.values, log.listeners[log.unchanged :]):
            version.update(array.data)
        self._night, self._version = log.night, version.hexdigest()
        self._unsent.append((log, previous, self._version))

    def recommend(self, queries: Queries, length: int) -> Ranking:
        if self._unsent:
            self._catch_up()
        answers = [
            self._ask(queries.span(at, at + MAX_QUERIES), length)
            for at in range(0, len(queries), MAX_QUERIES)
        ]
        scores = np.concatenate([answer.scores_or_ranks() for answer in answers]) if queries.scored else None
        return Ranking(np.concatenate([answer.items for answer in answers]), scores)

    def _ask(self, queries: Queries, length: int) -> Ranking:
        named: dict[str, Any] = {"night": self._night, "version": self._version, "length": length}
        named |= {"scores": True} if queries.scored else {}
        columns = {
            "query": self._ids.spell(queries.sessions),
            "tie": queries.ties,
            "listener": queries.listeners,
        }
        response = self._send("POST", "/playlists", named, wire.PlaylistRequests, _table(columns))
        try:
            table = wire.decode(
                wire.PlaylistAnswers, response.content, response.headers.get("content-type", "")
            )
        except ValueError as error:
            raise self._failure(f"returned something other than playlists: {error}") from None
        try:
            playlists = self._ids.number(table["playlist"])
        except ValueError as error:
            raise self._failure(f"returned {error}") from None
        answer: Any = playlists.padded()
        if queries.scored and "scores" in table.column_names:
            if not np.array_equal(pc.list_value_length(table["scores"]), playlists.lengths):
                raise self._failure("returned scores that are not one for each item")
            scores = np.zeros(answer.shape)
            scores[answer != EMPTY] = pc.list_flatten(table["scores"]).to_numpy()
            answer = answer, scores
        return checked_ranking(answer, queries, length, len(self._ids), self._settings.name)

    def _catch_up(self) -> None:
        versions, has = [version for _, _, version in self._unsent], self._trained().version
        for log, previous, version in self._unsent[versions.index(has) + 1 if has in versions else 0 :]:
            self._notify(f"uploading night {log.night}")
            fresh = log.fresh
            columns = {"items": self._ids.spell(fresh), "listener": log.listeners[log.unchanged :]}
            if log.night == 0 and log.catalogue.last_release and self._traits.catalogue:
                table, rounds = log.catalogue.table, log.catalogue.rounds
                items = {
                    "item": table["item_id"],
                    "artist": table["artist_id"].fill_null(""),
                    "release_round": rounds,
                }
                self._send("PUT", "/catalogue", {"version": version}, wire.CatalogueUpload, _table(items))
            if log.night == 0 or log.catalogue.last_release:
                artists = log.catalogue.table["artist_id"].take(fresh.values).combine_chunks()
                columns["artists"] = pa.ListArray.from_arrays(columns["items"].offsets, artists)
            named = {"version": version} | (
                {"previous": previous, "unchanged": log.unchanged} if log.night else {}
            )
            named |= {"rounds": log.rounds_done} if log.catalogue.last_release else {}
            self._send("PUT", f"/nights/{log.night}", named, wire.Upload, _table(columns))
            if (state := self._trained()).version != version:
                raise self._failure(
                    f"did not learn night {log.night}: {state.error or 'it reports another version'}"
                )
        self._unsent = []

    def _trained(self) -> wire.ServerState:
        deadline = time.monotonic() + self._settings.training_timeout
        while (state := self._state()).training:
            if time.monotonic() > deadline:
                raise self._failure("is still training after algorithm.training_timeout seconds")
            self._notify("waiting for the server to train")
            time.sleep(POLL_SECONDS)
        return state

    def _state(self) -> wire.ServerState:
        try:
            return wire.ServerState.model_validate_json(self._request("GET", "/night").content)
        except ValidationError as error:
            raise self._failure(
                f"does not follow the contract at GET /night: {error.errors()[0]['msg']}"
            ) from None

    def _send(
        self, method: str, path: str, named: dict[str, Any], body: type[wire.Body], table: pa.Table
    ) -> httpx.Response:
        media_type = wire.ARROW if self._traits.arrow else wire.JSON
        content = wire.encode(body, table, media_type)
        # After each partial send httpx copies the rest, so one piece would cost the square of its size.
        pieces = [content[start : start + PIECE_BYTES] for start in range(0, len(content), PIECE_BYTES)]
        headers = {"Content-Type": media_type, "Content-Length": str(len(content))}
        return self._request(method, path, params=named, content=pieces, headers=headers)

    def _request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Every request of the contract is safe to repeat."""
        retrying = Retrying(
            retry=retry_if_exception(_is_transient),
            stop=stop_after_attempt(self._settings.retries + 1),
            wait=wait_exponential(0.5, max=10),
            reraise=True,
        )
        try:
            return retrying(lambda: self._client.request(method, path, **options).raise_for_status())
        except httpx.HTTPStatusError as error:
            fault = f"HTTP {error.response.status_code} {error.response.text}"
        except httpx.TimeoutException:
            fault = f"no answer within {self._settings.timeout:g} s"
        except httpx.HTTPError as error:
            fault = str(error) or type(error).__name__
        raise self._failure(
            f"failed at {method} {path}, try {retrying.statistics['attempt_number']}: {fault}"
        )

    def _failure(self, fault: str) -> RecloopError:
        # A server may echo the request, token and all, and errors can reach the log.
        fault = fault.replace(self._token, "<token>") if self._token else fault
        return RecloopError(f"the recommender at {self._settings.name} {' '.join(fault.split())[:400]}")


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in RETRIED
    return isinstance(error, httpx.HTTPError)


def _table(columns: dict[str, Any]) -> pa.Table:
    return pa.table({name: column for name, column in columns.items() if column is not None})
