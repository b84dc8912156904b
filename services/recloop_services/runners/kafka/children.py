"""The services that a supervisor runs as processes of its own."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

from recloop_schemas.errors import RecloopError
from recloop_schemas.events.types import Service

RESTARTS = 5
"""How often a process is restarted while the run makes no progress."""
_TUNING = {
    # Idle threads that spin would starve the other services.
    "OMP_WAIT_POLICY": "passive",
    "OPENBLAS_THREAD_TIMEOUT": "4",
    # Otherwise glibc takes each block's buffers from the kernel, and gives them back.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


class Child:
    def __init__(self, service: Service, arguments: Sequence[str], descriptors: Sequence[int] = ()) -> None:
        self.service, self.restarts = service, 0
        self._command = [
            sys.executable,
            "-P",
            "-m",
            "recloop",
            "service",
            service,
            "--supervised",
            *arguments,
        ]
        self._descriptors = descriptors
        self._start()

    @property
    def finished(self) -> bool:
        return self.process.poll() == 0

    def revive(self) -> None:
        """Restart the process if it has ended."""
        if (code := self.process.poll()) is None:
            return
        if self.restarts == RESTARTS:
            how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"ended with status {code}"
            raise RecloopError(
                f"the {self.service} {how}, after {RESTARTS} restarts that brought no progress"
            )
        self.restarts += 1
        self.reap()
        self._start()

    def reap(self) -> None:
        self.process.kill()
        self.process.communicate()

    def _start(self) -> None:
        # Plug-ins are to be found where we find them.
        environment = {**_TUNING, **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        self.process = subprocess.Popen(
            self._command,
            env=environment,
            stdin=subprocess.PIPE,  # It closes when we die, however we die, and the child then ends.
            pass_fds=self._descriptors,
            process_group=0,  # Ctrl-C is ours to handle.
        )


def stop(children: Sequence[Child]) -> None:
    """Give the processes a moment to leave their groups, then kill them."""
    for child in children:
        child.process.terminate()
    deadline = time.monotonic() + 3
    for child in children:
        with suppress(subprocess.TimeoutExpired):
            child.process.wait(max(0, deadline - time.monotonic()))
        child.reap()
