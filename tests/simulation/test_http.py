"""Real servers on loopback: `recloop serve`, the example, and one that misbehaves."""

import os
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager

import httpx
import pytest
import uvicorn
from fastapi import FastAPI, Response

import recloop
from examples import popular_server
from recloop import InputError, RecloopError
from tests import support

pytestmark = pytest.mark.slow

TOKEN = "a-token-for-tests"
IMPATIENT = {"algorithm.timeout": 2, "algorithm.retries": 0}


@contextmanager
def serving(run, *flags, port=0, **environment):
    command = [*support.COMMAND, "serve", run, "--port", str(port), *flags]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        try:
            yield process, next(line for line in process.stderr if "Serving" in line).split()[-1]
        finally:
            process.kill()


@pytest.fixture(scope="module")
def server(finished):
    with serving(finished) as (_, address):
        yield address


@pytest.fixture
def example():
    """The example server. A function put in `faults` may answer a request in its place."""
    app, faults = FastAPI(), []
    app.mount("/", popular_server.app)
    popular_server.state.update(night=None, version=None)

    @app.middleware("http")
    async def misbehave(request, call_next):
        response = await call_next(request)
        return (faults and faults[0](request)) or response

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", faults
        server.should_exit = True
        thread.join()


def snapshot(folder):
    return {file: file.stat().st_mtime_ns for file in [folder, *folder.rglob("*")]}


@pytest.mark.parametrize(
    "settings",
    [
        {"rerank": "exposure"},
        {"rerank": "examples.xquad:XQuad"},
        {"protocol": "fitted", "releases.share": 0.4},
        {"protocol": "released", "listening.share": 0.5, "seeds.length": 2},
    ],
)
def test_sknn_over_http_equals_sknn_in_process(server, finished, tmp_path, settings):
    before = snapshot(finished)
    support.run(tmp_path / "remote", settings, algorithm=server)
    support.run(tmp_path / "local", settings)
    assert support.digest(tmp_path / "remote") == support.digest(tmp_path / "local")
    assert (
        recloop.replay(tmp_path / "remote", plugins=["examples.xquad:XQuad"]).playlists[0]
        == "taken as logged: they came from a remote service"
    )
    assert snapshot(finished) == before


def test_requests_by_hand(server):
    with httpx.Client(base_url=server, trust_env=False) as client:
        for _ in range(2):
            client.put(
                "/nights/0?version=v0", json={"items": [["a", "b"], ["a", "c", "d"]]}
            ).raise_for_status()
        assert client.get("/night").json().items() >= {"night": 0, "version": "v0"}.items()
        assert client.post("/playlists?length=2", json={"query": [["a"]]}).json() == {
            "playlist": [["a", "b"]]
        }
        assert set(client.get("/openapi.json").json()["paths"]) == {
            "/catalogue",
            "/night",
            "/nights/{night}",
            "/playlists",
        }
        for status, text, response in [
            (422, "unknown item 'z'", client.post("/playlists", json={"query": [["z"]]})),
            (422, "empty query", client.post("/playlists", json={"query": [[]]})),
            (422, "length", client.post("/playlists", json={"query": [["a"]], "tie": [1, 2]})),
            (
                422,
                "JSON",
                client.post("/playlists", content="{", headers={"content-type": "application/json"}),
            ),
            (415, "Content-Type", client.post("/playlists", content="{}")),
            (409, "has night 0", client.post("/playlists?night=1", json={"query": [["a"]]})),
            (409, "has night 0", client.put("/nights/2?version=v2&previous=v1", json={"items": []})),
            (403, "localhost", client.get("/night", headers={"host": "elsewhere.example"})),
        ]:
            assert (response.status_code, text in response.text) == (status, True), response.text


def test_a_server_that_stalls_dies_and_comes_back(finished, tmp_path, monkeypatch):
    settings = IMPATIENT | {"rerank": "exposure"}
    with serving(finished, RECLOOP_TOKEN=TOKEN) as (process, address):
        with pytest.raises(RecloopError, match="HTTP 401"):
            support.run(tmp_path / "no token", settings, algorithm=address)
        monkeypatch.setenv("RECLOOP_TOKEN", TOKEN)
        support.run(run := tmp_path / "run", settings, rounds=4, algorithm=address)
        with pytest.raises(InputError, match=f"--plugin {address}"):
            recloop.resume(run, rounds=6)
        process.send_signal(signal.SIGSTOP)
        with pytest.raises(RecloopError, match="no answer within 2 s"):
            recloop.resume(run, rounds=6, plugins=[address])
    with pytest.raises(RecloopError, match="refused"):
        recloop.resume(run, plugins=[address])
    with serving(finished, port=address.rpartition(":")[2], RECLOOP_TOKEN=TOKEN):
        recloop.resume(run, plugins=[address])
    assert support.digest(run) == support.digest(finished)
    assert not any(TOKEN.encode() in file.read_bytes() for file in run.rglob("*.*"))


def test_a_lost_answer_is_asked_for_again_and_resume_skips_known_nights(example, tmp_path):
    (address, faults), uploads = example, []
    support.run(tmp_path / "smooth", algorithm=address)

    def lose_first_answer(request):
        if request.method == "PUT":
            uploads.append(request.url.path[-1])
            return Response(status_code=503) if uploads.count(uploads[-1]) == 1 else None
        return None

    faults.append(lose_first_answer)
    support.run(tmp_path / "bumpy", rounds=4, algorithm=address)
    recloop.resume(tmp_path / "bumpy", rounds=6, plugins=[address])
    assert "".join(uploads) == "001122"
    assert support.digest(tmp_path / "bumpy") == support.digest(tmp_path / "smooth")


@pytest.mark.parametrize(
    ("answer", "status", "message"),
    [
        ('{"playlist": [["no such track"]]}', 200, "the unknown item 'no such track'"),
        ('{"playlist": [["5"]]}', 200, "playlists of shape"),
        ("<html>", 200, "something other than playlists"),
        (f"bad token {TOKEN}", 400, "HTTP 400 bad token <token>"),
    ],
)
def test_a_wrong_answer_stops_a_run_that_then_resumes(
    example, tmp_path, monkeypatch, answer, status, message
):
    address, faults = example
    monkeypatch.setenv("RECLOOP_TOKEN", TOKEN)
    faults.append(lambda request: request.query_params.get("night") == "1" and Response(answer, status))
    with pytest.raises(RecloopError, match=message):
        support.run(tmp_path, algorithm=address)
    assert recloop.status(tmp_path).rounds_done[0] == 3
    faults.clear()
    assert len(recloop.resume(tmp_path, plugins=[address])) == 3


def test_serving_beyond_loopback_needs_a_token(finished, monkeypatch):
    monkeypatch.delenv("RECLOOP_TOKEN", raising=False)
    monkeypatch.delattr(socket, "create_server")
    with pytest.raises(InputError, match="RECLOOP_TOKEN"):
        recloop.serve(finished, host="0.0.0.0")


@pytest.mark.parametrize("scores", ["[[1, 2]]", "[[null]]"])
def test_wrong_scores_stop_the_run(example, tmp_path, scores):
    address, faults = example
    body = f'{{"playlist": [["5"]], "scores": {scores}}}'
    faults.append(lambda request: request.query_params.get("scores") == "true" and Response(body))
    with pytest.raises(RecloopError, match="returned scores that are not one"):
        support.run(tmp_path, {"block_size": 1}, algorithm=address, rerank="examples.xquad:XQuad")


def test_a_large_request_misaligned_artists_and_a_client_that_hangs_up(finished):
    with serving(finished) as (process, address), httpx.Client(base_url=address, trust_env=False) as client:
        upload = {"items": [["a", "b"], ["a", "c", "d"]], "artists": [["x", "y", "x"], ["z", "z"]]}
        refused = client.put("/nights/0?version=v0", json=upload)
        assert (refused.status_code, "as many artists as items" in refused.text) == (422, True)
        client.put("/nights/0?version=v0", json={"items": upload["items"]}).raise_for_status()

        with socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))) as leaver:
            head = "POST /playlists HTTP/1.1", "Host: localhost", "Content-Type: application/json"
            leaver.sendall("\r\n".join([*head, "Content-Length: 99", "", "{"]).encode())

        def ask(queries):
            return client.post("/playlists?length=1000", json={"query": queries, "tie": [7] * len(queries)})

        few = [["a"], ["b"], ["c", "d"]]
        assert ask(few * 200).json()["playlist"] == ask(few).json()["playlist"] * 200  # In five parts.
        process.terminate()
        assert "Traceback" not in process.stderr.read()
