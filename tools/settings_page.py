"""Writes docs/settings.md from the settings models: `python -m tools.settings_page`."""

import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from recloop.configure import Configuration
from recloop_schemas.settings.nesting import flatten
from recloop_schemas.settings.options import Options, variants
from recloop_schemas.settings.run import PROTOCOLS

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}

INTRO = """\
# Settings

<!-- Generated from the settings models by `python -m tools.settings_page`. -->

A setting comes from the protocol's defaults, then a TOML file given with `--config`, then flags, then
`--set KEY=VALUE`. The later one wins. An unknown name is refused, with the nearest valid one.
`--set KEY=null` unsets a setting.

```sh
cat > mine.toml <<'END'
rounds = 6
rerank = "exposure"

[algorithm]
name = "sknn"
k = 100
END
recloop run plays.tsv --config mine.toml --set listening.share=0.2 --out runs/mine
```

In Python, `recloop.run(..., settings={"listening.share": 0.2})` takes the same names, dotted or nested.
It stands for `--set`, and so wins over arguments such as `seed=`.

In a plug-in's `options` a dot can be part of a key. A dotted name then quotes that key:
`--set 'algorithm.options.weights."last.fm"=2'`.
"""


def page() -> str:
    lines = [INTRO, "## The run", "", *_table(Configuration, "")]
    for group, field in Configuration.model_fields.items():
        models = list(variants(field.annotation))
        if models:
            lines += [f"## `{group}`", ""]
        if len(models) > 1:
            lines += [
                f"Choose one with `{group}=NAME`. The first is the default{_otherwise(group + '.name')}.",
                "",
            ]
        for model in models:
            if len(models) > 1:
                name = model.model_fields["name"]
                lines += [f"### {name.description or f'`{name.default}`'}".rstrip("."), ""]
            lines += [inspect.cleandoc(model.__doc__ or ""), "", *_table(model, f"{group}.")]
    return "\n".join(lines)


def _table(model: type[Options], prefix: str) -> Iterator[str]:
    fields = {n: f for n, f in model.model_fields.items() if n != "name" and not any(variants(f.annotation))}
    if fields:
        yield from ("| Setting | Default | Values | Meaning |", "|---|---|---|---|")
        for name, field in fields.items():
            default = (
                "required" if field.is_required() else _code(field.get_default(call_default_factory=True))
            )
            # A subclass that only changes a default leaves the description to its base.
            inherited = (getattr(base, "model_fields", {}).get(name) for base in model.__mro__)
            meaning = " ".join(next(f.description for f in inherited if f and f.description).split())
            default += _otherwise(prefix + name)
            yield f"| `{prefix}{name}` | {default} | {_values(field)} | {meaning} |"
        yield ""


def _otherwise(name: str) -> str:
    values = {protocol: flatten(defaults).get(name) for protocol, defaults in PROTOCOLS.items()}
    return "".join(f" (under `{protocol}`: {_code(value)})" for protocol, value in values.items() if value)


def _values(field: FieldInfo) -> str:
    types = [field.annotation, *get_args(field.annotation)]
    choices = [_code(choice) for t in types if get_origin(t) is Literal for choice in get_args(t)]
    limits = [
        f"{sign} {getattr(rule, key):,.10g}"
        for rule in field.metadata
        for key, sign in BOUNDS.items()
        if hasattr(rule, key)
    ]
    return ", ".join(choices + limits)


def _code(value: Any) -> str:
    return "unset" if value is None else f"`{value if isinstance(value, str) else json.dumps(value)}`"


if __name__ == "__main__":
    PAGE.write_text(page())
