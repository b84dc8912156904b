"""Listening for HTTP requests, for `serve` and `view`."""

import socket
from typing import Any

import uvicorn

from recloop_schemas.errors import InputError
from recloop_services.event_loop import wait_for


def listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host} port {port}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each small answer waits 40 ms.
    return listener


def address(host: str, listener: socket.socket) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


def answer(application: Any, listener: socket.socket) -> None:
    """Until interrupted, in a notebook too."""
    config = uvicorn.Config(application, log_level="warning", timeout_keep_alive=600, lifespan="off")
    wait_for(uvicorn.Server(config).serve([listener]))
