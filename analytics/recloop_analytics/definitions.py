"""The files under `sql`. Each but `formulas.sql` creates the one view or macro that it is named after.

In them `$name` stands for another of the run's views, or for one of its settings or sizes. The `$log_` views
are its Parquet files, in which items and sessions are numbers, a playlist is a list, and `number` is the
file's round or iteration.
"""

import hashlib
from functools import cache
from pathlib import Path
from string import Template


@cache
def definitions() -> dict[str, Template]:
    files = sorted(Path(__file__).with_name("sql").rglob("*.sql"))
    return {file.stem: Template(file.read_text("utf-8")) for file in files}


def definitions_hash() -> str:
    return hashlib.sha256("".join(text.template for text in definitions().values()).encode()).hexdigest()


def literal(value: object) -> str:
    """A number, flag, text or None as SQL. Views take no bound parameters."""
    if value is None:
        return "null"
    if isinstance(value, str):
        return "'" + value.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"
    return f"'{value!r}'::double" if isinstance(value, float) else str(value)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
