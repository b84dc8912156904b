"""Bringing a simulation to the end of its log, and making sure that its plug-ins go on as they left off."""

from recloop_recommenders.plugins.objects import is_object
from recloop_recommenders.protocol import Checkpointed
from recloop_schemas.errors import RedoNeededError
from recloop_schemas.events.blocks import digest_of
from recloop_schemas.events.schedule import Schedule, Step
from recloop_schemas.events.types import Started
from recloop_schemas.settings.components import PluginSettings
from recloop_services.runners.protocol import Watcher
from recloop_services.runners.replay import why_not_recomputable
from recloop_services.runners.simulation import Simulation, blocks_of
from recloop_streams.checkpoints import FolderCheckpoints
from recloop_streams.folder import RunFolder


def catch_up(simulation: Simulation, watcher: Watcher, *, restores_choice: bool = False) -> None:
    """Raises `RedoNeededError` if a plug-in does not repeat what the log has of it.

    Plug-ins are asked again from the last round on. With `restores_choice`, a choice model is asked every
    round again, which costs little and gives it back any state that it keeps.
    """
    folder, settings = simulation.folder, simulation.state.settings
    closed, doubted = folder.closed(), _doubted(folder.started)
    last_round = max((at for at, step in enumerate(closed) if step.kind == "round"), default=0)
    for at, step in enumerate(closed):
        answers = bool(doubted) and at >= last_round and _can_answer_again(simulation, step)
        chooses = isinstance(settings.choice, PluginSettings) and step.kind == "round"
        if not (answers or (chooses and (restores_choice or at >= last_round))):
            simulation.skip(step)
            continue
        watcher.note(f"checking the plug-ins on {step}")
        events = simulation.simulate(step, () if answers else simulation.logged_playlists(step))
        for series in folder.schedule.series(step):
            if digest_of(blocks_of(series, events)) != folder.checksums(series).content:
                names = doubted if series == Schedule.playlists(step) else [settings.choice.name]
                raise RedoNeededError(
                    f"{' or '.join(names)} does not repeat the {series}: it has changed, keeps state between "
                    "calls, or draws its randomness from elsewhere than its keys"
                )


def check_plugins(folder: RunFolder, watcher: Watcher) -> None:
    """`catch_up` for its check alone. Nothing is written."""
    if any(isinstance(part, PluginSettings) for part in folder.started.settings.components):
        catch_up(Simulation(folder, FolderCheckpoints(folder.path, read_only=True), watcher.note), watcher)


def _doubted(started: Started) -> list[str]:
    """The plug-ins whose playlists need checking. A model is trained anew, so its code vouches for it."""
    algorithm, rerank = started.settings.algorithm, started.settings.rerank
    vouched = algorithm.name in started.plugins and not is_object(algorithm.name)
    if isinstance(rerank, PluginSettings):
        return [part.name for part in (rerank, algorithm) if isinstance(part, PluginSettings)]
    return [algorithm.name] if isinstance(algorithm, PluginSettings) and not vouched else []


def _can_answer_again(simulation: Simulation, step: Step) -> bool:
    """Not where the model would not repeat itself, nor where its checkpoint has moved on to a later night."""
    if why_not_recomputable(simulation, step):
        return False
    folder, model = simulation.folder, simulation.recommender.pipeline.model
    return not isinstance(model, Checkpointed) or bool(
        FolderCheckpoints(folder.path).latest(folder.schedule.night(step))
    )
