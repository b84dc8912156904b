"""Watch runs in a browser."""

from pathlib import Path

from recloop.progress import RunProgress
from recloop.sites import address, answer, listening
from recloop_analytics.view.site import application
from recloop_analytics.view.watch import Watch
from recloop_schemas.files import PathLike


def view(*runs: PathLike, host: str = "127.0.0.1", port: int = 8400) -> None:
    """Show the report on runs, or on one study, as a site that follows them, until interrupted.

    It only reads the folders. Port 0 takes a free one.
    """
    watch, name = Watch([Path(run) for run in runs]), "localhost" if host in ("0.0.0.0", "::") else host
    with listening(host, port) as listener:
        site = application(watch, name)
        RunProgress().say(f"The view is at {address(name, listener)}")
        answer(site, listener)
