"""Real brokers for the tests: in a container, at a given address, or from the local jars."""

import asyncio
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

from recloop_streams.kafka import topics
from recloop_streams.kafka.connection import Broker
from tools.broker import JAVA, free_port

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

    def administer(self, request):
        return asyncio.run(topics.administer(Broker(self.address), request))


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
    """That of `make broker`, with any other settings. Call `start`, or `launch` and then `wait`."""

    def __init__(self, folder, settings=None, *arguments, port=None):
        port = port or free_port()
        super().__init__(f"127.0.0.1:{port}")
        self._command = [
            *(sys.executable, PROJECT / "tools/broker.py", f"--port={port}", f"--data={folder}", *arguments),
            *(f"--set={key}={value}" for key, value in (settings or {}).items()),
        ]
        subprocess.run([*self._command, "--fetch"], check=True, stdout=subprocess.DEVNULL)

    def launch(self):
        self._process = subprocess.Popen(self._command)

    def start(self):
        self.launch()
        try:
            self.wait()
        except BaseException:
            self.kill()
            raise
        return self

    def kill(self):
        self._process.kill()
        self._process.wait()

    close = kill

    @contextmanager
    def frozen(self):
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def tool(self, name, *arguments):
        """One of Kafka's own commands."""
        subprocess.run(
            [*JAVA, name, "--bootstrap-server", self.address, *arguments], check=True, capture_output=True
        )


class SecureBroker(LocalBroker):
    """Has a second listener that wants TLS and a password."""

    def __init__(self, folder, settings=None):
        self.secure_address = f"127.0.0.1:{free_port()}"
        self.certificate, key, store = folder / "certificate.pem", folder / "key.pem", folder / "store.pem"
        request = (
            "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        )
        subprocess.run(
            [*request.split(), "-keyout", key, "-out", self.certificate], check=True, capture_output=True
        )
        store.write_text(key.read_text() + self.certificate.read_text())
        modules = "org.apache.kafka.common.security"
        secure = {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": store,
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'{modules}.plain.PlainLoginModule required user_ada="{PASSWORD}";'
            ),
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
                f"{modules}.scram.ScramLoginModule required;"
            ),
        }
        super().__init__(folder, secure | (settings or {}), f"--listener=SASL_SSL://{self.secure_address}")


class Cluster(GivenBroker):
    """Three brokers, each of them a controller too, with Kafka's own timeouts."""

    def __init__(self, folder):
        with ExitStack() as held:  # Held together, so that they differ.
            sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(6)]
            ports = [server.getsockname()[1] for server in sockets]
        voters = ",".join(f"{n}@127.0.0.1:{ports[3 + n]}" for n in range(3))
        self.nodes = [
            LocalBroker(
                folder / str(n),
                {
                    "node.id": n,
                    "controller.quorum.voters": voters,
                    "listeners": f"PLAINTEXT://127.0.0.1:{ports[n]},CONTROLLER://127.0.0.1:{ports[3 + n]}",
                    "offsets.topic.replication.factor": 3,
                    "offsets.topic.num.partitions": 3,
                    "min.insync.replicas": 2,
                },
                port=ports[n],
            )
            for n in range(3)
        ]
        super().__init__(",".join(node.address for node in self.nodes))
        for node in self.nodes:
            node.launch()

    def is_whole(self):
        """Whether every broker has all that it should, so that any one of them can be spared."""

        async def request(admin):
            brokers = (await admin.describe_cluster())["brokers"]
            partitions = [part for topic in await admin.describe_topics() for part in topic["partitions"]]
            return len(brokers) == 3 and all(len(part["isr"]) == len(part["replicas"]) for part in partitions)

        return self.administer(request)

    def close(self):
        for node in self.nodes:
            node.kill()
