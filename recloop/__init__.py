"""What a session-based recommender does to a catalogue when it is retrained on the listening it caused.

Each function here is the twin of a command. They are imported on first use, to keep start-up short.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from recloop_schemas.errors import DamagedLogError, InputError, RecloopError

if TYPE_CHECKING:
    from recloop.analysis import report, sql
    from recloop.data import generate, inspect
    from recloop.demonstration import demo
    from recloop.evaluation import evaluate
    from recloop.runs import replay, resume, run, status
    from recloop.serving import serve
    from recloop.studies import study
    from recloop.tailing import tail
    from recloop.tuning import tune

__all__ = [
    "DamagedLogError",
    "InputError",
    "RecloopError",
    "demo",
    "evaluate",
    "generate",
    "inspect",
    "replay",
    "report",
    "resume",
    "run",
    "serve",
    "sql",
    "status",
    "study",
    "tail",
    "tune",
]

_MODULES = {
    "analysis": ("report", "sql"),
    "data": ("generate", "inspect"),
    "demonstration": ("demo",),
    "evaluation": ("evaluate",),
    "runs": ("replay", "resume", "run", "status"),
    "serving": ("serve",),
    "studies": ("study",),
    "tailing": ("tail",),
    "tuning": ("tune",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"recloop.{module}"), name)
    raise AttributeError(f"module 'recloop' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
