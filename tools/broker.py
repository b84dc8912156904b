"""Runs Apache Kafka in the foreground on 127.0.0.1. Needs Java 17 or later, and Maven the first time."""

import argparse
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

VERSION = "4.1.2"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "recloop"
DATA = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "recloop"
JARS = CACHE / f"kafka-{VERSION}"

POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>recloop</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka-tools</artifactId><version>{VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.logging.log4j</groupId><artifactId>log4j-slf4j-impl</artifactId><version>2.24.3</version>
    </dependency>
  </dependencies>
</project>"""

# One broker that shares a small machine: the quick compiler and the simplest collector leave it most cores.
JAVA = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{JARS}/*"]


def lacking() -> list[str]:
    """The programs that must be installed first."""
    return [
        program for program in (["java"] if JARS.is_dir() else ["java", "mvn"]) if not shutil.which(program)
    ]


def fetch() -> None:
    if JARS.is_dir():
        return
    print(f"Fetching Apache Kafka {VERSION} into {JARS}", file=sys.stderr)
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as work:
        Path(work, "pom.xml").write_text(POM)
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=jars"]
        subprocess.run(["mvn", "--quiet", "--batch-mode", *goal], cwd=work, check=True)
        try:
            Path(work, "jars").rename(JARS)
        except OSError:
            if not JARS.is_dir():  # Otherwise another process has fetched them meanwhile.
                raise


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def properties(port: int, data: Path, listener: str | None) -> dict[str, object]:
    controller = f"127.0.0.1:{free_port()}"
    listeners = ",".join(filter(None, [f"PLAINTEXT://127.0.0.1:{port}", listener]))
    return {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@{controller}",
        "controller.listener.names": "CONTROLLER",
        "listeners": f"{listeners},CONTROLLER://{controller}",
        "advertised.listeners": listeners,
        "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL",
        "log.dirs": data / "log",
        "log.retention.ms": -1,
        "log.cleaner.dedupe.buffer.size": 8 << 20,
        "auto.create.topics.enable": "false",
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 1,
        "group.initial.rebalance.delay.ms": 0,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--data", type=Path, help=f"where topics are kept; by default {DATA}/kafka-PORT")
    parser.add_argument("--listener", help="a second listener, such as SASL_SSL://127.0.0.1:9093")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a broker setting")
    parser.add_argument("--fetch", action="store_true", help="only fetch the jars, and print their folder")
    arguments = parser.parse_args()
    if missing := lacking():
        sys.exit(f"The local broker needs Java 17 or later and Maven; not found: {', '.join(missing)}")
    fetch()
    if arguments.fetch:
        print(JARS)
        return
    try:
        socket.create_server(("127.0.0.1", arguments.port)).close()
    except OSError as error:
        sys.exit(f"Cannot listen on 127.0.0.1:{arguments.port}: {os.strerror(error.errno or 0)}")

    data = (arguments.data or DATA / f"kafka-{arguments.port}").resolve()
    data.mkdir(parents=True, exist_ok=True)
    config = data / "server.properties"
    lines = [f"{key}={value}" for key, value in properties(arguments.port, data, arguments.listener).items()]
    config.write_text("\n".join([*lines, *arguments.set]))
    if not (data / "log" / "meta.properties").exists():
        storage = [
            "kafka.tools.StorageTool",
            "format",
            "--cluster-id=cmVjbG9vcC1sb2NhbC0wMQ",
            f"--config={config}",
        ]
        subprocess.run([*JAVA, *storage], check=True, stdout=subprocess.DEVNULL)
    print(
        f"Apache Kafka {VERSION} is starting on 127.0.0.1:{arguments.port}, with its topics in {data}",
        file=sys.stderr,
    )
    os.execvp("java", [*JAVA, "kafka.Kafka", str(config)])


if __name__ == "__main__":
    main()
