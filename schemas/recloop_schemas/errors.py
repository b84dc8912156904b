"""Failures that the user can act on. The command line prints their message and no traceback."""


class RecloopError(Exception):
    """The work could not go on. What was logged before is intact."""

    exit_code = 1


class InputError(RecloopError):
    """A file, setting or argument cannot be used. The message names it."""

    exit_code = 2


class DamagedLogError(RecloopError):
    """The log is not what was written, or not what its own events imply. The message names the place."""
