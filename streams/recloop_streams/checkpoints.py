"""Learned weights, kept so that a night's training need not be repeated. They are a cache, not the log."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from recloop_schemas.files import atomic_write

SavedWeights: TypeAlias = Mapping[str, NDArray[Any]]


class Checkpoints(Protocol):
    def latest(self, night: int) -> tuple[int, SavedWeights] | None:
        """The newest weights kept from `night` or before, with the night that they are from."""

    def save(self, night: int, weights: SavedWeights) -> None: ...


def pack(weights: SavedWeights) -> bytes:
    """An .npz archive: checksummed, and free of pickle."""
    archive = io.BytesIO()
    np.savez(archive, allow_pickle=False, **weights)
    return archive.getvalue()


def unpack(data: bytes) -> SavedWeights:
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        return dict(archive)


class FolderCheckpoints:
    """Keeps the latest night's weights in a run's `models` folder."""

    def __init__(self, run: Path, *, read_only: bool = False) -> None:
        self._folder, self._read_only = run / "models", read_only

    def latest(self, night: int) -> tuple[int, SavedWeights] | None:
        for kept in range(night, -1, -1):
            try:
                return kept, unpack(self._file(kept).read_bytes())
            except (OSError, EOFError, ValueError, zipfile.BadZipFile):
                continue  # A lost or damaged cache costs time and nothing else.
        return None

    def save(self, night: int, weights: SavedWeights) -> None:
        if self._read_only:
            return
        with atomic_write(self._file(night)) as file:
            file.write(pack(weights))
        for earlier in range(night):
            self._file(earlier).unlink(missing_ok=True)

    def _file(self, night: int) -> Path:
        return self._folder / f"night-{night:04d}.npz"
