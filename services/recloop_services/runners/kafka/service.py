"""One service, from its first contact with the broker to its end."""

import asyncio
import os
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from importlib import import_module

from recloop_recommenders.plugins.loading import require_named, require_unchanged
from recloop_schemas.errors import RecloopError
from recloop_schemas.events.types import Service
from recloop_schemas.settings.components import PluginSettings
from recloop_services.runners.kafka.process import Process, first_of
from recloop_streams.kafka.connection import Broker, BrokerError
from recloop_streams.kafka.log import KafkaLog
from recloop_streams.writer import FolderWriter


def serve_until_stopped(
    service: Service,
    broker: Broker,
    name: str,
    plugins: Sequence[str],
    writer: FolderWriter | None,
    tell: Callable[[str], None],
    *,
    supervised: bool,
) -> None:
    """Be the service, and end this process with it. A `supervised` one leaves most messages to its parent."""

    async def run() -> None:
        code, say = 0, (lambda _: None) if supervised else tell
        try:
            work = _serve(service, broker, name, plugins, writer, say)
            await first_of(work, _stop_signal(supervised=supervised))
        except RecloopError as error:
            code = error.exit_code
            (tell if isinstance(error, BrokerError) else say)(f"recloop: the {service} has stopped: {error}")
        except Exception:
            code = 1
            traceback.print_exc()
        # An orderly exit would wait for the training under way, and let Faust acknowledge its request.
        sys.stdout.flush()
        os._exit(code)

    asyncio.run(run())


async def _serve(
    service: Service,
    broker: Broker,
    name: str,
    plugins: Sequence[str],
    writer: FolderWriter | None,
    say: Callable[[str], None],
) -> None:
    """Wait for the run, and serve it. Only the archiver, which takes the `writer`, ends with the run."""
    say(f"The {service} is waiting for the run named {name} on {broker.address}")
    async with KafkaLog.open(broker, name, "wait") as log:
        process = Process(service, log)
        try:
            await first_of(process.keep_beating(), _work(process, plugins, writer, say))
        except BrokerError:
            raise
        except (RecloopError, MemoryError) as error:
            failure = error if isinstance(error, RecloopError) else RecloopError("out of memory")
            await process.stop_run(failure)
            raise failure from None


async def _stop_signal(*, supervised: bool) -> None:
    """Returns on SIGTERM or Ctrl-C, or when the supervisor dies and so closes our stdin."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    if supervised:
        loop.add_reader(sys.stdin.fileno(), os._exit, 1)
    await stop.wait()


async def _work(
    process: Process, plugins: Sequence[str], writer: FolderWriter | None, say: Callable[[str], None]
) -> None:
    started = await process.log.started(wait=True)
    say(f"The {process.service} has joined the run")
    if process.service in ("recommender", "listener") or (
        process.service == "seeder" and isinstance(started.settings.taste, PluginSettings)
    ):
        require_named(started.settings, plugins)
        await process.work(require_unchanged, started)
    # Each process loads only its own service, and on the logic's thread, so that the heartbeat goes on.
    module = await process.work(import_module, f"{__package__}.{process.service}")
    await module.serve(process, started, *filter(None, [writer]))
