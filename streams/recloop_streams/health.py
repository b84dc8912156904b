"""How a run's services on Kafka are, as its supervisor notes it in the folder for others to read."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from recloop_schemas.files import as_json
from recloop_streams.folder import HEALTH


class ServiceHealth(BaseModel):
    service: str
    replicas: int
    """Those whose heartbeats are arriving."""
    busy: bool
    silent_seconds: float | None
    """Since its last heartbeat. None before the first."""
    note: str


class Health(BaseModel):
    services: Sequence[ServiceHealth]


def write_health(run: Path, health: Health) -> None:
    """It is no part of the log, so it is not worth a flush, nor a failure."""
    with suppress(OSError):
        (unfinished := run / f"{HEALTH}.tmp").write_bytes(as_json(health))
        unfinished.replace(run / HEALTH)


def read_health(run: Path) -> tuple[Health, float] | None:
    """With the time at which it was written."""
    with suppress(OSError, ValidationError):
        return Health.model_validate_json((run / HEALTH).read_bytes()), (run / HEALTH).stat().st_mtime
    return None
