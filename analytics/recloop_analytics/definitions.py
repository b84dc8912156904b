"""The views and macros of the `sql` folder."""

import hashlib
import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

_STATEMENT = re.compile(r"create (view|macro) (\w+)(\(.*?\))? as( table)?\s(.*?);\n", re.DOTALL)


@dataclass(frozen=True)
class Definition:
    name: str
    parameters: str  # with their brackets; empty for a view
    is_formula: bool  # a macro that gives one value and reads no table
    body: str


@cache
def definitions() -> dict[str, Definition]:
    texts = sorted(file.read_text("utf-8") for file in (files(__package__) / "sql").iterdir())
    statements = _STATEMENT.findall(re.sub(r"--.*", "", "".join(texts)))
    return {
        name: Definition(name, parameters, kind == "macro" and not table, body)
        for kind, name, parameters, table, body in statements
    }


def definitions_hash() -> str:
    return hashlib.sha256(repr(definitions()).encode()).hexdigest()


def literal(value: object) -> str:
    """A number, flag, text or None as SQL. Views take no bound parameters."""
    if value is None:
        return "null"
    if isinstance(value, str):
        return "'" + value.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"
    return f"'{value!r}'::double" if isinstance(value, float) else str(value)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
