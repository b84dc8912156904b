"""Many runs and their comparison."""

from recloop.studies.conducting import study

__all__ = ["study"]
