"""Failures that the user can act on. The command line prints their message and no traceback."""


class RecloopError(Exception):
    """The work could not go on. What was logged before is intact."""

    exit_code = 1


class InputError(RecloopError):
    """A file, setting or argument cannot be used. The message names it."""

    exit_code = 2


class RedoNeededError(InputError):
    """Going on with the run would join steps that do not belong together. It has to be simulated anew."""

    def __str__(self) -> str:
        return f"{self.args[0]}. Going on would mix two runs; --redo simulates it again from its first step"


class DamagedLogError(RecloopError):
    """The log is not what was written, or not what its own events imply. The message names the place."""
