"""A run's recommender behind HTTP."""

import socket
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import uvicorn

from recloop.configure import PathLike
from recloop.progress import RunProgress
from recloop_recommenders.pipeline import Pipeline
from recloop_recommenders.plugins.loading import providing, require_named, require_unchanged
from recloop_recommenders.remote import wire
from recloop_recommenders.remote.served import Served
from recloop_recommenders.remote.server import application
from recloop_schemas.errors import InputError
from recloop_schemas.events.types import Exposure, Listens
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
    with _listening(host, port) as listener:
        with providing(plugins), RunProgress("loading") as progress:
            require_unchanged(folder.started.model_copy(update={"settings": settings}))
            served = _latest(folder, settings, progress)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        progress.say(f"Serving {algorithm.name}, night {served.state.night}, at {address}")
        config = uvicorn.Config(application(served, token), log_level="warning", timeout_keep_alive=600)
        uvicorn.Server(config).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host} port {port}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each small answer waits 40 ms.
    return listener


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
