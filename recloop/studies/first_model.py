"""Runs that differ only in what happens after the first training share its weights."""

import hashlib
from pathlib import Path

from recloop_schemas.settings.neural import NeuralSettings
from recloop_schemas.settings.run import Settings
from recloop_streams.checkpoints import FolderCheckpoints, SavedWeights
from recloop_streams.folder import RunFolder


def first_model(settings: Settings) -> str | None:
    """Equal for runs that train the same first model on the same data. None where training is cheap."""
    if not isinstance(settings.algorithm, NeuralSettings):
        return None
    return f"{settings.seed} {settings.algorithm.model_dump_json()} {settings.releases.model_dump_json()}"


class SharedCheckpoints:
    """A run's own checkpoints, which start from the study's copy of its first model if there is one."""

    def __init__(self, folder: RunFolder, study: Path) -> None:
        identity = f"{folder.started.data} {first_model(folder.started.settings)}"
        self._own = FolderCheckpoints(folder.path)
        self._shared = FolderCheckpoints(study / "first" / hashlib.sha256(identity.encode()).hexdigest()[:16])

    def latest(self, night: int) -> tuple[int, SavedWeights] | None:
        if (kept := self._own.latest(night)) is None and (kept := self._shared.latest(0)):
            self._own.save(*kept)  # The run's folder needs nothing beside it.
        return kept

    def save(self, night: int, weights: SavedWeights) -> None:
        if night == 0:
            self._shared.save(night, weights)
        self._own.save(night, weights)
