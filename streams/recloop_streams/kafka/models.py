"""Learned weights on the `models` topic, in checksummed chunks."""

import hashlib
from collections.abc import Callable

import pyarrow as pa

from recloop_schemas.errors import DamagedLogError
from recloop_schemas.events.types import Chunk
from recloop_streams.block_assembler import BlockAssembler
from recloop_streams.checkpoints import SavedWeights, pack, unpack

CHUNK_BYTES = 4 << 20


def chunks(night: int, weights: SavedWeights) -> list[Chunk]:
    file = pack(weights)
    checksum, starts = hashlib.sha256(file).hexdigest(), range(0, len(file), CHUNK_BYTES)
    return [
        Chunk(
            number=night,
            block=block,
            blocks=len(starts),
            checksum=checksum,
            data=pa.array([file[start : start + CHUNK_BYTES]], pa.binary()),
        )
        for block, start in enumerate(starts)
    ]


class Models:
    """The newest weights that have arrived whole. Of two sets for one night, the first to be whole counts."""

    def __init__(self) -> None:
        self.night = -1
        self.checksum = ""
        self._file = b""
        self._arriving: dict[tuple[int, str], BlockAssembler] = {}

    def follow(self, chunk: Chunk) -> bool:
        """Whether the chunk has completed newer weights."""
        if chunk.number <= self.night:
            return False
        if not (
            whole := self._arriving.setdefault((chunk.number, chunk.checksum), BlockAssembler()).add(chunk)
        ):
            return False
        file = b"".join(piece for part in whole for piece in part.data.to_pylist())
        if hashlib.sha256(file).hexdigest() != chunk.checksum:
            raise DamagedLogError(f"the weights of night {chunk.number} do not match their checksum")
        self.night, self.checksum, self._file = chunk.number, chunk.checksum, file
        self._arriving = {key: parts for key, parts in self._arriving.items() if key[0] > self.night}
        return True

    def latest(self, night: int) -> tuple[int, SavedWeights] | None:
        return (self.night, self.weights()) if 0 <= self.night <= night else None

    def weights(self) -> SavedWeights:
        return unpack(self._file)


class KafkaCheckpoints(Models):
    """`Checkpoints` that all the replicas share. `publish` returns once the broker has the chunks."""

    def __init__(self, publish: Callable[[list[Chunk]], None]) -> None:
        super().__init__()
        self._publish = publish
        self.saved: str | None = None
        """The checksum of the weights that this replica learned last."""

    def save(self, night: int, weights: SavedWeights) -> None:
        parts = chunks(night, weights)
        self._publish(parts)
        self.saved = parts[0].checksum
