"""What a command was told to read, and how that is kept until it has been read."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel

from recloop.configure import Plan
from recloop_schemas.data.dataset import Dataset
from recloop_schemas.data.ingest_report import IngestReport
from recloop_schemas.errors import DamagedLogError, InputError
from recloop_schemas.files import as_json, read_json
from recloop_schemas.settings.data import DataSettings
from recloop_schemas.settings.nesting import flatten
from recloop_schemas.settings.run import Settings
from recloop_streams.folder import PENDING

if TYPE_CHECKING:
    from recloop_ingest.load import Source


class Input(NamedTuple):
    dataset: Dataset
    reading: IngestReport


class Sources(NamedTuple):
    data: "Source"
    test: "Source | None" = None
    items: "Source | None" = None

    def under(self, settings: Mapping[str, Any] | None) -> "Sources":
        """Settings win over arguments, and so `data.items` over `items`."""
        return self._replace(items=None) if "data.items" in flatten(settings or {}) else self

    def read(self, settings: DataSettings) -> Input:
        from recloop_ingest.load import load

        return Input(*load(self.data, self.test, settings, items=self.items))


class _Request(BaseModel):
    data: list[Path]
    test: list[Path] | None
    settings: Settings
    reading: DataSettings
    rounds: int


def as_pending(source: Sources | Input, plan: Plan) -> bytes:
    """What `pending.json` holds. Nothing, where the input is in memory and dies with its process."""

    def paths(named: Any) -> Any:
        listed = named if isinstance(named, list | tuple) else [named]
        return [Path(path).absolute() if isinstance(path, str | os.PathLike) else None for path in listed]

    if isinstance(source, Sources) and source.items is None:
        reading = plan.data.model_copy(
            update={"items": plan.data.items and str(Path(plan.data.items).absolute())}
        )
        test = None if source.test is None else paths(source.test)
        with suppress(ValueError):
            return as_json(
                _Request(
                    data=paths(source.data),
                    test=test,
                    settings=plan.settings,
                    reading=reading,
                    rounds=plan.rounds,
                )
            )
    return b"{}"


def read_pending(run: Path) -> tuple[Sources, Plan]:
    try:
        request = read_json(_Request, run / PENDING)
    except DamagedLogError:
        raise InputError(
            f"the run in {run} stopped before it had stored its input; start it again in the same folder"
        ) from None
    return Sources(request.data, request.test), Plan(request.settings, request.reading, request.rounds)
