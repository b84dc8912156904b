"""Runs a snippet of the docs as a reader would."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from tools.broker import free_port

ROOT = Path(__file__).parents[1]


def run_snippet(language, code, folder):
    """Port 8000 becomes a free one, and a server that the snippet leaves running is ended."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = [sys.executable, "-c"] if language == "python" else ["bash", "-euo", "pipefail", "-c"]
    command.append(code.replace("8000", str(free_port())))
    with TemporaryFile("w+") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output, process_group=0
        )
        try:
            process.wait(600)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        assert process.returncode == 0, code + output.read()
