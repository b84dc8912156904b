"""The one step from format 1 to today's. It happens in memory, as a log is read, and rewrites nothing.

Every receipt and every Kafka record states its own format, so a log that was begun in format 1 goes on in
today's. What is read passes through here, and no other code knows that there was an earlier format.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from recloop_schemas.errors import DamagedLogError
from recloop_schemas.events.types import FORMAT

_ADDED: dict[str, dict[str, Any]] = {
    "receipt": {"goal": 0},
    "started": {"plugins": {}},
}
"""The fields that format 1 lacks, each with the value that says "not known"."""
_ADDED_COLUMNS: dict[str, dict[str, np.generic]] = {
    "sessions": {"user": np.int32(0)},
    "items": {"release_round": np.int32(0)},
    "listens": {"fit": np.float32("nan")},
    "recommendations": {"kept": np.float32("nan")},
}


def upgraded(name: str, fields: dict[str, Any], version: int, place: object) -> dict[str, Any]:
    """The fields of a receipt, or of the event of this name, which `place` holds in format `version`."""
    if version not in (1, FORMAT):
        raise DamagedLogError(f"{place} is in format {version}; this recloop reads formats 1 to {FORMAT}")
    return fields if version == FORMAT else _ADDED.get(name, {}) | fields


def upgraded_rows(name: str, table: pa.Table, version: int) -> pa.Table:
    """The rows of the event of this name."""
    for column, unknown in _ADDED_COLUMNS.get(name, {}).items() if version == 1 else ():
        table = table.append_column(column, pa.array(np.full(len(table), unknown)))
    return table
