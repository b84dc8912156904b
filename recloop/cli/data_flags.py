"""The reading settings as flags, for every command that takes a log."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from recloop_schemas.settings.data import DataSettings

_METAVARS = {
    "items": "FILE",
    "attributes": "A,B",
    "encoding": "NAME",
    "where": "SQL",
    "date_order": "dmy|mdy|ymd",
    "time_unit": "s|ms|us|ns|days",
    "test_share": "SHARE",
}


def with_data_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Add a flag for each `DataSettings` field. The command gets those given as `data_flags`."""

    @functools.wraps(command)
    def with_flags(*args: Any, **kwargs: Any) -> None:
        flags = {name: kwargs.pop(name, None) for name in DataSettings.model_fields}
        command(
            *args,
            **kwargs,
            data_flags={name: value for name, value in flags.items() if value not in (None, False)},
        )

    signature = inspect.signature(command, eval_str=True)
    parameters = [parameter for name, parameter in signature.parameters.items() if name != "data_flags"]
    parameters += map(_flag, DataSettings.model_fields)
    with_flags.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags


def _flag(name: str) -> inspect.Parameter:
    """Values stay text here, so that a wrong one gets the same message as with --set."""
    field = DataSettings.model_fields[name]
    switch = field.annotation is bool
    option = typer.Option(
        f"--{name.replace('_', '-')}",
        help=field.description,
        metavar="" if switch else _METAVARS.get(name, "COLUMN" if name.endswith("_column") else "N"),
        rich_help_panel="Reading",
    )
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if switch else None,
        annotation=Annotated[bool if switch else str | None, option],
    )
