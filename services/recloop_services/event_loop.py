"""Calling asynchronous code from code that is not."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any


def wait_for(job: Coroutine[Any, Any, None]) -> None:
    """`asyncio.run` on a thread of its own, since a notebook's has a loop already. Ctrl-C cancels it."""
    runner, done = asyncio.Runner(loop_factory=asyncio.new_event_loop), threading.Event()
    loop = runner.get_loop()
    task = loop.create_task(job)

    def run() -> None:
        with runner:
            loop.run_until_complete(asyncio.wait([task]))
        done.set()

    threading.Thread(target=run, name="kafka").start()
    try:
        done.wait()
    finally:
        if not task.done():
            loop.call_soon_threadsafe(task.cancel)
            done.wait()
    task.result()
