"""A run's model behind HTTP."""

import os
import socket

import pyarrow as pa
import uvicorn

from recloop.configure import PathLike
from recloop.progress import RunProgress
from recloop_recommenders.http import wire
from recloop_recommenders.http.served import Served
from recloop_recommenders.http.server import application
from recloop_recommenders.registry import build_recommender
from recloop_schemas.components import PluginSettings, RemoteSettings
from recloop_schemas.errors import InputError
from recloop_services.embedded import restored_state
from recloop_services.nights import Nights, training_log
from recloop_streams.checkpoints import FolderCheckpoints
from recloop_streams.folder import RunFolder


def serve(run: PathLike, *, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Answer playlist requests from the run's latest model until interrupted. The folder is only read.

    Port 0 takes a free one. If RECLOOP_TOKEN is set, every request must carry it.
    """
    folder, token = RunFolder(run), os.environ.get(wire.TOKEN_VARIABLE, "").strip()
    algorithm = folder.started.settings.algorithm
    if isinstance(algorithm, PluginSettings | RemoteSettings):
        raise InputError(f"only built-in models can be served, and {run} uses {algorithm.name}")
    if not token and not wire.is_loopback(host):
        raise InputError(
            f"anyone who reaches {host} could read and retrain the model: set {wire.TOKEN_VARIABLE}"
        )
    with _listening(host, port) as listener:
        with RunProgress("loading") as progress:
            served = _latest_model(folder, progress)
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


def _latest_model(folder: RunFolder, progress: RunProgress) -> Served:
    night = max(map(folder.schedule.night, folder.closed()), default=0)
    state = restored_state(folder)
    model = build_recommender(state.settings, progress.note)
    Nights(model, state, FolderCheckpoints(folder.path, read_only=True)).reach(night)
    served = Served(model, training_log(state, night), state.settings.seed)
    # A first request loads the kernels before anyone waits for them.
    served.playlists(
        pa.table({"query": [state.dataset.catalogue.table["item_id"][:1].to_pylist()]}), None, None, 1
    )
    return served
