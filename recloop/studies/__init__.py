"""Many runs and their comparison."""

from recloop.studies.conduct import study

__all__ = ["study"]
