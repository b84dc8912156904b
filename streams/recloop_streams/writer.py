"""Appending to a run's folder."""

import fcntl
import hashlib
import os
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from recloop_schemas.blocks import Block, digest_of
from recloop_schemas.errors import InputError
from recloop_schemas.events import FORMAT, Goal, Started
from recloop_schemas.files import as_json, whole_file
from recloop_schemas.schedule import Step
from recloop_streams import parquet
from recloop_streams.folder import (
    PENDING,
    STARTED,
    Checksums,
    Receipt,
    file_name,
    holds_run,
    receipt_name,
)


class FolderWriter:
    """The one writer of a folder, from now until `close` or the death of the process."""

    def __init__(self, path: str | os.PathLike[str], lock: int | None = None) -> None:
        """`lock` is that of a parent process's writer, which has handed the writing over."""
        self.path = Path(path)
        self._made = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self.lock = os.open(self.path, os.O_RDONLY) if lock is None else lock
        except OSError as error:
            raise InputError(f"cannot use {path} as a folder: {error.strerror}") from None
        # `status` holds the lock for an instant to see whether it is free.
        for _ in range(10):
            try:
                fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            except BlockingIOError:
                time.sleep(0.05)
        self.close()
        raise InputError(f"another process is writing to {path}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        os.close(self.lock)

    def claim(self, request: bytes = b"{}") -> None:
        """Take the folder for a new run. It must be empty, or hold only a start that never completed."""
        if holds_run(self.path):
            raise InputError(
                f"{self.path} already holds a run; `recloop resume` carries it on, or choose another folder"
            )
        found = sorted(entry.name for entry in self.path.iterdir() if entry.name != f"{PENDING}.tmp")
        if found and (PENDING not in found or set(found) - {PENDING, "control", "history"}):
            raise InputError(
                f"{self.path} holds other files, such as {found[0]}; choose a new or empty folder"
            )
        self._write(PENDING, request)

    def abandon(self) -> None:
        """Undo `claim`, for input that turned out to be unusable."""
        (self.path / PENDING).unlink()
        for folder in self._made:
            if not any(folder.iterdir()):
                folder.rmdir()

    def start(self, started: Started, goal: Goal, history: Iterable[Sequence[Block]]) -> None:
        """Make a claimed folder a run."""
        for stale in (self.path / "control").glob("goal-*.json"):
            stale.unlink()
        self.add_goal(goal)
        checksum = self._write(file_name(STARTED), as_json(started))
        self._close("run", 0, history, {file_name(STARTED): Checksums(file=checksum, content=checksum)})
        (self.path / PENDING).unlink(missing_ok=True)

    def add_goal(self, goal: Goal) -> None:
        self._write(file_name(goal.series), as_json(goal))

    def close_step(self, step: Step, series: Iterable[Sequence[Block]]) -> None:
        """Store each series of the step, and then the receipt that makes them count."""
        self._close(*step, series, {})

    def _close(
        self, kind: str, number: int, series: Iterable[Sequence[Block]], files: dict[str, Checksums]
    ) -> None:
        for blocks in series:
            name = file_name(blocks[0].series)
            files[name] = Checksums(file=self._write(name, parquet.encode(blocks)), content=digest_of(blocks))
        self._write(receipt_name(kind, number), as_json(Receipt(format=FORMAT, files=files)))

    def _write(self, name: str, data: bytes) -> str:
        with whole_file(self.path / name) as file:
            file.write(data)
        return hashlib.sha256(data).hexdigest()
