"""DuckDB on arrays. Expressions may come from someone else's study file, so they can reach no file."""

from functools import cache
from typing import Any

import pyarrow as pa


@cache
def _database() -> Any:
    import duckdb

    off = ["enable_external_access", "autoload_known_extensions", "python_enable_replacements"]
    return duckdb.connect(
        config={**dict.fromkeys(off, False), "temp_directory": "", "lock_configuration": True}
    )


def select(expression: str, **columns: pa.Array) -> pa.Array:
    with _database().cursor() as cursor:
        return cursor.from_arrow(pa.table(columns)).select(expression).to_arrow_table()[0].combine_chunks()
