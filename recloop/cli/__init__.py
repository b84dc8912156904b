"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import atexit
import gc
import io
import signal
import sys
from contextlib import suppress
from pkgutil import resolve_name
from types import FrameType
from typing import Annotated

import typer

from recloop import __version__
from recloop.cli.output import tell
from recloop_schemas.errors import RecloopError

COMMANDS = {
    "Simulate": ("demo", "run", "resume", "service", "topics", "study"),
    "Look at results": ("view", "report", "plot", "sql", "status", "replay", "tail"),
    "Data and models": ("inspect", "generate", "backtest", "evaluate", "tune", "serve"),
}
"""By their panel in the help. Each is the function of its name, in the module of its name."""

app = typer.Typer(
    help="What a recommender does to a catalogue when it is retrained on the listening it caused.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for panel, commands in COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(resolve_name(f"recloop.cli.{command}:{command}"))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"recloop {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Those that come before a command."""


def main() -> None:
    interrupted = False

    def interrupt(_signal: int, _frame: FrameType | None) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    gc.set_threshold(100_000)  # Collecting at every 700 objects takes a fifth of the time of the imports.
    atexit.register(_collect_once)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            app(prog_name="recloop")
        finally:
            sys.stdout.flush()
    except BaseException as error:
        # Compiled code reports Ctrl-C as whatever error it was in the middle of.
        if interrupted and getattr(error, "code", None) != 0:
            _exit("interrupted", error, 130)
        if isinstance(error, RecloopError):
            _exit(str(error), error, error.exit_code)
        if isinstance(error, OSError) and error.strerror:
            with suppress(OSError):
                sys.stdout.close()  # Or Python would fail again, at its exit, to write what is left.
            _exit(f"{error.filename or 'cannot write or read'}: {error.strerror}", error, 1)
        if isinstance(error, MemoryError):
            _exit("out of memory", error, 1)
        raise


def _collect_once() -> None:
    """On its way out Python would search the libraries' objects for garbage again and again, for a second."""
    gc.collect()
    gc.freeze()


def _exit(message: str, error: BaseException | None, code: int) -> None:
    tell(f"recloop: {message}")
    while error and not hasattr(error, "__notes__"):
        error = error.__context__
    for note in getattr(error, "__notes__", ()):
        tell(note)
    sys.exit(code)
