"""Real brokers for the tests: in a container, at a given address, or from the local jars."""

import asyncio
import subprocess
import sys
from pathlib import Path

import yaml

from recloop_streams.kafka.connection import Broker
from tools.broker import free_port

PROJECT = Path(__file__).parents[2]
PASSWORD = "correct-horse"


def docker_answers():
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


class GivenBroker:
    def __init__(self, address):
        self.address = address

    def wait(self):
        asyncio.run(Broker(self.address).reach(120))


class ContainerBroker(GivenBroker):
    """The broker of docker-compose.yml, on a port that stays the same when it restarts."""

    def __init__(self):
        from testcontainers.core.container import DockerContainer

        port = free_port()
        super().__init__(f"127.0.0.1:{port}")
        kafka = yaml.safe_load((PROJECT / "docker-compose.yml").read_text())["services"]["kafka"]
        self._container = DockerContainer(kafka["image"])
        for name, value in kafka["environment"].items():
            value = str(value).replace("${KAFKA_PORT:-9092}", str(port)).replace("//kafka:", "//localhost:")
            self._container.with_env(name, value)
        self._container.ports["9092/tcp"] = ("127.0.0.1", port)
        self._container.start()
        self.wait()

    def kill(self):
        self._container.get_wrapped_container().kill()
        self._container.get_wrapped_container().wait()

    def start(self):
        self._container.get_wrapped_container().start()
        self.wait()

    def close(self):
        self._container.stop()


class LocalBroker(GivenBroker):
    """That of `make broker`, with a second listener that wants TLS and a password."""

    def __init__(self, folder):
        port, self.secure_address = free_port(), f"127.0.0.1:{free_port()}"
        super().__init__(f"127.0.0.1:{port}")
        self.certificate, key, store = folder / "certificate.pem", folder / "key.pem", folder / "store.pem"
        request = (
            "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        )
        subprocess.run(
            [*request.split(), "-keyout", key, "-out", self.certificate], check=True, capture_output=True
        )
        store.write_text(key.read_text() + self.certificate.read_text())
        login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_ada="{PASSWORD}";'
        self._command = [
            *(sys.executable, PROJECT / "tools/broker.py", f"--port={port}", f"--data={folder}"),
            f"--listener=SASL_SSL://{self.secure_address}",
            "--set=ssl.keystore.type=PEM",
            f"--set=ssl.keystore.location={store}",
            "--set=sasl.enabled.mechanisms=PLAIN",
            f"--set=listener.name.sasl_ssl.plain.sasl.jaas.config={login}",
        ]
        subprocess.run([*self._command, "--fetch"], check=True)
        self.start()

    def start(self):
        self._process = subprocess.Popen(self._command)
        try:
            self.wait()
        except BaseException:
            self.kill()
            raise

    def kill(self):
        self._process.kill()
        self._process.wait()

    close = kill
