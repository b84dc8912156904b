"""Files that appear whole or not at all, and reading back those that recloop wrote."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias, TypeVar

from pydantic import BaseModel, ValidationError

from recloop_schemas.errors import DamagedLogError, RecloopError

PathLike: TypeAlias = str | os.PathLike[str]
ModelT = TypeVar("ModelT", bound=BaseModel)


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Write under another name, flush to the disk, then rename. A failure leaves `path` as it was."""
    unfinished = path.with_name(path.name + ".tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with unfinished.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
        _sync(path.parent)
    except OSError as error:
        raise RecloopError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            unfinished.unlink()


def read_back(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DamagedLogError(f"cannot read {path}: {error.strerror}") from None


def as_json(model: BaseModel) -> bytes:
    return model.model_dump_json(indent=1).encode()


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Within this, JSON that is not what recloop wrote counts as damage to the file."""
    try:
        yield
    except (ValueError, KeyError, TypeError) as error:
        fault = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise DamagedLogError(f"{path} has been changed or cut short: {fault}") from None


def read_json(model: type[ModelT], path: Path) -> ModelT:
    with parsing(path):
        return model.model_validate_json(read_back(path))


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
