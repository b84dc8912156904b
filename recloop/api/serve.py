"""A run's recommender behind HTTP."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from recloop.progress import RunProgress
from recloop.sites import address, answer, listening
from recloop_recommenders.pipeline import Pipeline
from recloop_recommenders.plugins.loading import require_named, require_unchanged
from recloop_recommenders.plugins.objects import providing
from recloop_recommenders.remote import wire
from recloop_recommenders.remote.served import Served
from recloop_recommenders.remote.server import application
from recloop_schemas.errors import InputError
from recloop_schemas.events.types import Exposure, Listens
from recloop_schemas.files import PathLike
from recloop_schemas.settings.algorithms import RemoteSettings
from recloop_schemas.settings.choice_models import UniformSettings
from recloop_schemas.settings.rerankers import NoRerankSettings
from recloop_schemas.settings.run import PlaylistSettings, Settings
from recloop_schemas.settings.taste import NoTasteSettings
from recloop_services.nights import Nights, training_log
from recloop_services.state import RunState
from recloop_streams.checkpoints import FolderCheckpoints
from recloop_streams.folder import RunFolder


def serve(
    run: PathLike,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    plugins: Sequence[object] = (),
    model_only: bool = False,
) -> None:
    """Answer playlist requests as the run would after its latest night, until interrupted.

    `model_only` leaves out the run's reranker, seed exclusion and padding. `plugins` names again those that
    the run uses. Port 0 takes a free one. If RECLOOP_TOKEN is set, every request must carry it.
    """
    folder, token = RunFolder(run), wire.token()
    settings, algorithm = folder.started.settings, folder.started.settings.algorithm
    unused: dict[str, Any] = {"choice": UniformSettings(), "taste": NoTasteSettings()}
    bare = {"rerank": NoRerankSettings(), "playlist": PlaylistSettings(length=settings.playlist.length)}
    settings = settings.model_copy(update=unused | bare if model_only else unused)
    if isinstance(algorithm, RemoteSettings):
        raise InputError(f"{run} has no model of its own to serve: it uses {algorithm.name}")
    require_named(settings, plugins)
    if not token and not wire.is_loopback(host):
        raise InputError(
            f"anyone who reaches {host} could read and retrain the model: set {wire.TOKEN_VARIABLE}"
        )
    with listening(host, port) as listener:
        with providing(plugins), RunProgress("loading") as progress:
            require_unchanged(folder.started.model_copy(update={"settings": settings}))
            served = _latest(folder, settings, progress)
        progress.say(f"Serving {algorithm.name}, night {served.state.night}, at {address(host, listener)}")
        answer(application(served, token), listener)


def _latest(folder: RunFolder, settings: Settings, progress: RunProgress) -> Served:
    closed, state = folder.closed(), RunState(folder.started, folder.dataset)
    for event in folder.events(Listens.name, Exposure.name):
        state.follow(event)
    night, pipeline = max(map(folder.schedule.night, closed), default=0), Pipeline.of(settings, progress.note)
    Nights(pipeline, state, FolderCheckpoints(folder.path, read_only=True)).reach(night)
    served = Served(
        pipeline, training_log(state, night), state.past(state.simulated.rounds), settings.playlist.length
    )
    # A first request loads the kernels before anyone waits for them.
    served.playlists(
        pa.table({"query": [state.dataset.catalogue.table["item_id"][:1].to_pylist()]}), None, None, 1
    )
    return served
