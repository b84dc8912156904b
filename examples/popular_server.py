"""The whole HTTP contract in JSON, with no import from recloop. It recommends the most played items.

uvicorn examples.popular_server:app --port 8000
recloop run plays.tsv --algorithm http://127.0.0.1:8000 --out runs/remote
"""

from collections import Counter
from zlib import crc32

from fastapi import FastAPI, HTTPException

app = FastAPI()
state = {"night": None, "version": None}
sessions, plays = [], Counter()


@app.get("/night")
async def which_night():
    return state


@app.put("/nights/{night}")
async def upload(night: int, body: dict, version: str, previous: str | None = None, unchanged: int = 0):
    if version != state["version"]:  # Otherwise this is a repeat.
        if night and previous != state["version"]:
            raise HTTPException(409, "the night before is missing")
        sessions[unchanged:] = body["items"]
        plays.clear()
        plays.update(item for session in sessions for item in session)
        state.update(night=night, version=version)


@app.post("/playlists")
async def playlists(body: dict, version: str, length: int):
    if version != state["version"]:
        raise HTTPException(409, "another version is loaded")
    last_place = plays.most_common(length)[-1][1]
    hits = [item for item, count in plays.items() if count >= last_place]

    def playlist(tie):
        return sorted(hits, key=lambda item: (-plays[item], crc32(f"{tie} {item}".encode())))[:length]

    return {"playlist": [playlist(tie) for tie in body["tie"]]}
