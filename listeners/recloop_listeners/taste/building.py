"""From settings to the taste model that they name."""

from recloop_listeners.taste.calibration import calibrate
from recloop_listeners.taste.chain import Chain
from recloop_listeners.taste.plugin import CheckedTaste
from recloop_listeners.taste.protocol import Taste, TasteLog
from recloop_recommenders.plugins import loading
from recloop_schemas.data.taste_report import ChainParameters
from recloop_schemas.settings.components import PluginSettings
from recloop_schemas.settings.taste import ChainSettings, TasteSettings


def parameters_of(settings: TasteSettings, log: TasteLog) -> ChainParameters | None:
    """What is searched for once and logged, so that every service has the same."""
    return calibrate(settings, log) if isinstance(settings, ChainSettings) else None


def build_taste(settings: TasteSettings, parameters: ChainParameters | None) -> Taste:
    """Not yet fitted."""
    if isinstance(settings, PluginSettings):
        return CheckedTaste(loading.load(settings, "fit", "draw", "appeal"), settings.name)
    assert parameters
    return Chain(parameters)
