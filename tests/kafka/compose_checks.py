"""The real docker-compose.yml and Dockerfile. `make test-docker` runs this, since it builds an image."""

import os
import secrets
import shutil
import subprocess

import httpx
import pytest

import recloop
from tests.kafka.brokers import PROJECT, docker_answers
from tests.kafka.running import assert_as_embedded, skip, wait_until
from tests.support import TEST, TRAIN, digest
from tools.broker import free_port

pytestmark = pytest.mark.docker

USER = os.getuid() or 4321


@pytest.fixture
def compose(tmp_path):
    """Runs `docker compose` in a copy of the project with no ./runs, and an owner unknown to the image."""
    if not docker_answers():
        skip("no Docker engine answers")
    listed = subprocess.check_output(["git", "ls-files", "-z"], cwd=PROJECT, text=True).split("\0")[:-1]
    for name in filter(lambda name: (PROJECT / name).exists(), listed):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PROJECT / name, tmp_path / name)
    subprocess.run(["chown", "-R", str(USER), tmp_path], check=True)
    # With the default project name, `down --volumes` would delete the developer's own runs from Kafka.
    own = {"COMPOSE_PROJECT_NAME": f"recloop-test-{secrets.token_hex(3)}", "KAFKA_PORT": str(free_port())}
    own |= {"VIEW_PORT": str(free_port())}

    def compose(*arguments, **variables):
        environment = os.environ | own | variables
        return subprocess.check_output(
            ["docker", "compose", *arguments], cwd=tmp_path, env=environment, text=True
        )

    compose.view = f"http://127.0.0.1:{own['VIEW_PORT']}"
    yield compose
    compose("down", "--volumes")
    subprocess.run(["docker", "rmi", "--no-prune", f"{own['COMPOSE_PROJECT_NAME']}-services"], check=True)


def test_compose(compose, tmp_path):
    run = tmp_path / "runs" / "compose"
    compose("up", "--detach", "--scale", "recommender=3")
    ports = compose("ps", "--format", "{{.Ports}}").split()
    assert [port.partition(":")[0] for port in ports if "->" in port] == ["127.0.0.1"] * 2
    assert compose("exec", "seeder", "id", "-u") != "0\n"
    for step in (
        "run-0000",
        "probe-0000",
        "round-0001",
        "round-0002",
    ):  # Each wait is for one step of progress.
        wait_until((run / f"control/closed/{step}.json").exists)
    wait_until(lambda: compose.view.replace("127.0.0.1", "localhost") in compose("logs", "view"))
    assert "is running on Kafka" in httpx.get(f"{compose.view}/progress", trust_env=False, timeout=60).text
    compose("kill")
    assert recloop.status(run).state[0] == "interrupted"

    said = compose("up", "--exit-code-from", "run")
    assert "./runs/compose/report/report.html" in said
    assert (run / "report/report.html").is_file()
    assert {path.stat().st_uid for path in [run.parent, *run.parent.rglob("*")]} == {USER}
    recloop.generate(tmp_path / "generated.tsv")
    recloop.run(tmp_path / "generated.tsv", tmp_path / "embedded", quiet=True)
    assert digest(run) == digest(tmp_path / "embedded")

    written = {path: path.stat().st_mtime_ns for path in run.rglob("*.parquet")}
    compose("up", "--exit-code-from", "run", RECLOOP_ARGS="--seed 1")
    assert {path: path.stat().st_mtime_ns for path in run.rglob("*.parquet")} == written

    TRAIN.to_csv(tmp_path / "my plays.csv", index=False)
    TEST.to_csv(tmp_path / "test.csv", index=False)
    arguments = "--test test.csv --rounds 6 --set 'rerank=exposure'"
    compose(
        "up",
        "--exit-code-from",
        "run",
        RECLOOP_NAME="mine",
        RECLOOP_DATA="my plays.csv",
        RECLOOP_ARGS=arguments,
    )
    assert_as_embedded(tmp_path / "runs" / "mine", {"rerank": "exposure"})

    (elsewhere := tmp_path / "logs").mkdir()
    typed = {"SessionId": "session_id:token", "ItemId": "item_id:token", "Time": "timestamp:float"}
    TRAIN[list(typed)].rename(columns=typed).to_csv(elsewhere / "shop.inter", sep="\t", index=False)
    artists = (
        TRAIN[["ItemId", "ArtistId"]].drop_duplicates().set_axis(["item_id:token", "artist_id:token"], axis=1)
    )
    artists.to_csv(elsewhere / "shop.item", sep="\t", index=False)
    with (tmp_path / "docker/simulate").open("a") as script:
        script.write("echo from a newer checkout\n")
    own = {
        "RECLOOP_NAME": "beside",
        "RECLOOP_DATA": str(elsewhere / "shop.inter"),
        "RECLOOP_ARGS": "--rounds 0",
    }
    assert "from a newer checkout" in compose("up", "--exit-code-from", "run", **own)
    assert recloop.sql(tmp_path / "runs/beside", "from items").artist_id.notna().all()

    shutil.rmtree(tmp_path / "runs/beside")
    with pytest.raises(subprocess.CalledProcessError):
        compose("up", "--exit-code-from", "run", **own)
    assert "is taken on kafka:19092 by an earlier run" in compose("logs", "run", **own)
