"""Writes schemas/events/NAME.json: the JSON Schema of each event's fields, and of its rows if it has any."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import create_model

from recloop_schemas.events.blocks import Block, Event
from recloop_schemas.events.types import EVENT_TYPES, FORMAT

FOLDER = Path(__file__).parents[1] / "schemas" / "events"

SCALARS: dict[pa.DataType, dict[str, Any]] = {
    pa.int32(): {"type": "integer"},
    pa.float64(): {"type": "number"},
    pa.float32(): {"type": "number"},
    pa.bool_(): {"type": "boolean"},
    pa.string(): {"type": ["string", "null"]},
    pa.binary(): {},
}


def schema_of(event: type[Event]) -> dict[str, Any]:
    layout = event.layout if issubclass(event, Block) else pa.schema([])
    fields: dict[str, Any] = {
        n: (f.annotation, f) for n, f in event.model_fields.items() if n not in layout.names
    }
    schema = create_model(event.name, __doc__=event.__doc__, **fields).model_json_schema()
    schema |= {"required": list(fields), "additionalProperties": False}
    if layout.names:
        row = {"type": "object", "properties": {field.name: _column(field.type) for field in layout}}
        schema["$defs"] = {"row": row | {"required": layout.names, "additionalProperties": False}}
    about = {"x-topic": event.topic, "x-format": FORMAT, "x-encoding": "arrow" if layout.names else "json"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **about, **schema}


def files() -> dict[str, str]:
    # A plug-in's name is any text, so its settings overlap the others', which `oneOf` would forbid.
    return {
        f"{name}.json": json.dumps(schema_of(event), indent=2).replace('"oneOf"', '"anyOf"') + "\n"
        for name, event in EVENT_TYPES.items()
    }


def _column(arrow: pa.DataType) -> dict[str, Any]:
    if pa.types.is_map(arrow):
        described = {"type": ["object", "null"], "additionalProperties": SCALARS[arrow.item_type]}
    elif pa.types.is_list(arrow):
        described = {"type": "array", "items": SCALARS[arrow.value_type]}
    else:
        described = SCALARS[arrow]
    return described | {"x-arrow": str(arrow)}


if __name__ == "__main__":
    for name, text in files().items():
        (FOLDER / name).write_text(text)
