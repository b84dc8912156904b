"""Everything that a user can set."""

from recloop_schemas.settings import neural

__all__ = ["neural"]  # An algorithm can be chosen once its settings class is defined.
