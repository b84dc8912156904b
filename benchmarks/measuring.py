"""Time and peak memory of a command, and servers to measure against."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil

from tools.broker import free_port

RECLOOP = [sys.executable, "-m", "recloop"]
FLOORS = Path(__file__).with_name("floors")
SHOWN_BYTES = 4000


class Measure(NamedTuple):
    seconds: float
    gigabytes: float
    output: str  # its end


def measure(command: Sequence[object]) -> Measure:
    """Wall time with start-up, and the peak memory of the process and its children."""
    with TemporaryFile() as output:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=subprocess.STDOUT)
        while True:
            with suppress(psutil.TimeoutExpired):
                code = process.wait(0.05)
                break
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
        seconds = time.perf_counter() - began
        output.seek(max(0, output.tell() - SHOWN_BYTES))
        ending = output.read().decode(errors="replace")
    if code:
        raise RuntimeError(f"{command} failed:\n{ending}")
    return Measure(seconds, peak / 1e9, ending)


def measure_floor(data: object) -> Measure:
    """The bare SKNN loop, with the time that it gives for itself."""
    result = measure([sys.executable, FLOORS / "sknn_floor.py", data])
    return result._replace(seconds=float(result.output.split()[-2]))


@contextmanager
def server(*command: object) -> Iterator[str]:
    """Runs a command that takes --port, and gives its address once it answers HTTP or hangs up on it."""
    port = free_port()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*map(str, command), "--port", str(port)], **quiet) as process:
        try:
            while not _answers(port):
                if process.poll() is not None:
                    raise RuntimeError(f"{command} did not start")
                time.sleep(0.2)
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()


def _answers(port: int) -> bool:
    try:
        connection = socket.create_connection(("127.0.0.1", port))
    except ConnectionRefusedError:
        return False
    with connection, suppress(ConnectionResetError):
        connection.sendall(b"GET /night HTTP/1.1\r\nHost: localhost\r\n\r\n")
        connection.recv(1)
    return True
