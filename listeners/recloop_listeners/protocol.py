"""What a choice model must do, and how the one that the settings name is built."""

from typing import Protocol

from recloop_recommenders.context import ChoiceContext
from recloop_recommenders.plugins import loading
from recloop_recommenders.plugins.adapters import CheckedChoice
from recloop_recommenders.registry import build
from recloop_schemas.data.arrays import Flags, Int32s, UInt64s
from recloop_schemas.settings.choice_models import ChoiceSettings
from recloop_schemas.settings.components import PluginSettings


class Choice(Protocol):
    """One that goes by `context.played()` or `context.rounds_done` must have `reads_context = True`."""

    def choose(self, playlists: Int32s, slots: Int32s, keys: UInt64s, context: ChoiceContext) -> Flags:
        """Marks at most `slots[row]` items of each row, never an `EMPTY` cell. They are played in order.

        All that is random must come from `keys[row]`, for instance through `draws.uniform(keys[row], n)`.
        """


def build_choice(settings: ChoiceSettings) -> Choice:
    if isinstance(settings, PluginSettings):
        return CheckedChoice(loading.load(settings, "choose"), settings.name)
    choice: Choice = build(settings)
    return choice
