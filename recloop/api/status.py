"""Ask how a run stands."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from recloop_schemas.files import PathLike
from recloop_schemas.text import counted
from recloop_streams.damage import Damage, find_damage
from recloop_streams.folder import RunFolder

if TYPE_CHECKING:
    import pandas as pd


def status(run: PathLike) -> "pd.DataFrame":
    """One row on how the run stands. Every file is checked.

    The columns are `state`, `rounds_done`, `rounds`, `algorithm`, `rerank`, `protocol`, `seed`, `listeners`,
    `items`, `synthetic` and `digest`.
    The state is `finished`, `running`, `interrupted` or `damaged`. If damaged, `damage` says how.
    """
    import pandas as pd

    folder = RunFolder(run)
    return pd.DataFrame([describe(folder, find_damage(folder))])


def describe(folder: RunFolder, damage: Sequence[Damage]) -> dict[str, Any]:
    state, closed, settings = folder.state(), folder.closed(), folder.started.settings
    return {
        "state": "damaged" if damage else state,
        "rounds_done": sum(step.kind == "round" for step in closed),
        "rounds": folder.goal,
        "algorithm": settings.algorithm.name,
        "rerank": settings.rerank.name,
        "protocol": settings.protocol,
        "seed": settings.seed,
        "listeners": folder.started.listeners,
        "items": folder.started.items,
        "synthetic": folder.started.reading.synthetic,
        "digest": None if damage else folder.digest(),
    } | ({"damage": _summary(damage)} if damage else {})


def _summary(damage: Sequence[Damage]) -> str:
    first, *others = dict.fromkeys(fault for _, fault in damage)
    return first + (f" (and {counted(len(others), 'more file')})" if others else "")
