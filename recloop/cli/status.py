"""`recloop status`."""

import shlex

from recloop.cli.options import Json, Run
from recloop.cli.output import show, tell


def status(run: Run, as_json: Json = False) -> None:
    """Show how far a run has come, whether its files are sound, and its digest."""
    from recloop.api.status import describe
    from recloop_streams.damage import find_damage
    from recloop_streams.folder import RunFolder

    folder = RunFolder(run)
    show(describe(folder, damage := find_damage(folder)), as_json)
    if damage:
        tell(f"To recompute what can be derived: recloop resume {shlex.quote(str(run))}")
