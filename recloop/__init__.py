"""What a session-based recommender does to a catalogue when it is retrained on the listening it caused.

Each command but `service` has its twin here. They are imported on first use, to keep start-up short.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from recloop_schemas.errors import DamagedLogError, InputError, RecloopError

if TYPE_CHECKING:
    from recloop.api.backtest import backtest
    from recloop.api.demo import demo
    from recloop.api.evaluate import evaluate
    from recloop.api.generate import generate
    from recloop.api.inspect import inspect
    from recloop.api.plot import plot
    from recloop.api.replay import replay
    from recloop.api.report import report
    from recloop.api.resume import resume
    from recloop.api.run import run
    from recloop.api.serve import serve
    from recloop.api.sql import sql
    from recloop.api.status import status
    from recloop.api.study import study
    from recloop.api.tail import tail
    from recloop.api.topics import topics
    from recloop.api.tune import tune
    from recloop.api.view import view

__version__ = "0.2.0"

__all__ = [
    "DamagedLogError",
    "InputError",
    "RecloopError",
    "backtest",
    "demo",
    "evaluate",
    "generate",
    "inspect",
    "plot",
    "replay",
    "report",
    "resume",
    "run",
    "serve",
    "sql",
    "status",
    "study",
    "tail",
    "topics",
    "tune",
    "view",
]


def __getattr__(name: str) -> Any:
    if name in __all__:
        from recloop.arguments import checked

        return globals().setdefault(name, checked(getattr(import_module(f"recloop.api.{name}"), name)))
    raise AttributeError(f"module 'recloop' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
