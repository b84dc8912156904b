"""Appending to a run's folder."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_fixed

from recloop_schemas.errors import InputError
from recloop_schemas.events.blocks import Block, digest_of
from recloop_schemas.events.schedule import HISTORY, Step
from recloop_schemas.events.types import FORMAT, Goal, Started
from recloop_schemas.files import PathLike, as_json, atomic_write
from recloop_streams import parquet
from recloop_streams.folder import (
    NOTES,
    PENDING,
    PLACEMENT,
    STARTED,
    Checksums,
    Receipt,
    RunFolder,
    file_name,
    holds_run,
    receipt_name,
)


# `status` holds the lock for an instant to see whether it is free.
@retry(
    retry=retry_if_exception_type(BlockingIOError),
    stop=stop_after_attempt(10),
    wait=wait_fixed(0.05),
    reraise=True,
)
def _lock(descriptor: int) -> None:
    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


class FolderWriter:
    """The one writer of a folder, from now until `close` or the death of the process."""

    def __init__(self, path: PathLike, lock: int | None = None) -> None:
        """`lock` is that of a parent process's writer, which has handed the writing over."""
        self.path, self.is_handed_over = Path(path), lock is not None
        self._made = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self.lock = os.open(self.path, os.O_RDONLY) if lock is None else lock
        except OSError as error:
            raise InputError(f"cannot use {path} as a folder: {error.strerror}") from None
        try:
            _lock(self.lock)
        except BlockingIOError:
            self.close()
            raise InputError(f"another process is writing to {path}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        os.close(self.lock)

    def reserve(self, request: bytes = b"{}") -> None:
        """Take the folder for a new run. It must be empty, or hold only a start that never completed."""
        if holds_run(self.path):
            raise InputError(
                f"{self.path} already holds a run; `recloop resume` carries it on, and --replace deletes it"
            )
        found = sorted(entry.name for entry in self.path.iterdir() if entry.name != f"{PENDING}.tmp")
        if found and (PENDING not in found or set(found) - {*NOTES, "control", "history"}):
            raise InputError(
                f"{self.path} holds other files, such as {found[0]}; choose a new or empty folder"
            )
        self._write(PENDING, request)

    def clear(self) -> None:
        """Delete the run, and leave the folder reserved for another. Other files in it are refused."""
        ours = ["report", "cache", "models", "listens", "recommendations", "seeds", "history", "control"]
        if others := sorted({path.name for path in self.path.iterdir()} - {*ours, *NOTES}):
            raise InputError(
                f"{self.path} holds other files beside its run, such as {others[0]}; move them first"
            )
        self._write(PENDING, b"{}")
        (self.path / receipt_name("run", 0)).unlink()
        for name in ours:
            with suppress(FileNotFoundError):
                shutil.rmtree(self.path / name)
        (self.path / PLACEMENT).unlink(missing_ok=True)

    def abandon(self) -> None:
        """Undo `reserve`, for input that turned out to be unusable."""
        (self.path / PENDING).unlink()
        (self.path / PLACEMENT).unlink(missing_ok=True)
        for folder in self._made:
            if not any(folder.iterdir()):
                folder.rmdir()

    def start(self, started: Started, goal: Goal, history: Iterable[Sequence[Block]]) -> None:
        """Make a reserved folder a run."""
        for stale in (self.path / "control").glob("goal-*.json"):
            stale.unlink()
        self.add_goal(goal)
        self._close_start(started, goal.number, self._store(history))
        (self.path / PENDING).unlink(missing_ok=True)

    def restart(self, started: Started) -> None:
        """Forget all that was simulated, and begin again from the same history under this new start."""
        folder = RunFolder(self.path)
        goal, history = folder.goal, {file_name(series): folder.checksums(series) for series in HISTORY}
        self.add_goal(Goal(number=goal))
        # Last step first, so that at any moment what is left is a whole, shorter log.
        for step in reversed(folder.closed()):
            (self.path / receipt_name(*step)).unlink(missing_ok=True)
        for step in folder.schedule.steps(goal):
            for series in folder.schedule.series(step):
                folder.file(series).unlink(missing_ok=True)
        for derived in (*self.path.glob("models/night-*.npz"), *self.path.glob("cache/*.parquet")):
            derived.unlink()
        self._close_start(started, goal, history)

    def add_goal(self, goal: Goal) -> None:
        self._write(file_name(goal.series), as_json(goal))

    def close_step(
        self, step: Step, goal: int, series: Iterable[Sequence[Block]], kept: Mapping[str, Checksums] = {}
    ) -> None:
        """Store each series, and then the receipt that makes them count. `kept` lists files that stay."""
        self._write_receipt(*step, goal, {**kept, **self._store(series)})

    def _write_receipt(self, kind: str, number: int, goal: int, files: Mapping[str, Checksums]) -> None:
        receipt = Receipt(format=FORMAT, goal=goal, files=dict(sorted(files.items())))
        self._write(receipt_name(kind, number), as_json(receipt))

    def _close_start(self, started: Started, goal: int, history: Mapping[str, Checksums]) -> None:
        checksum = self._write(file_name(STARTED), as_json(started))
        files = {file_name(STARTED): Checksums(file=checksum, content=checksum), **history}
        self._write_receipt("run", 0, goal, files)

    def _store(self, series: Iterable[Sequence[Block]]) -> dict[str, Checksums]:
        files = {}
        for blocks in series:
            name = file_name(blocks[0].series)
            files[name] = Checksums(file=self._write(name, parquet.encode(blocks)), content=digest_of(blocks))
        return files

    def _write(self, name: str, data: bytes) -> str:
        with atomic_write(self.path / name) as file:
            file.write(data)
        return hashlib.sha256(data).hexdigest()
