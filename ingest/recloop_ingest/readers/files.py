"""Paths, folders and archives as a sequence of unpacked files."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, Final

from recloop_ingest.limits import check_size
from recloop_schemas.errors import InputError

_PACKERS: Final[dict[bytes, Callable[[IO[bytes]], Any]]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
_WORKBOOK_PARTS: Final = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
# zipfile raises RuntimeError for a password or an unknown method, and ValueError for a wrong offset.
_DAMAGE: Final = (OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@dataclass(frozen=True)
class File:
    name: str  # as the user would look for it, without the folders above what they named
    open_packed: Callable[[], IO[bytes]]
    named: bool  # by the user, and not just found in a folder or an archive

    @property
    def plain_name(self) -> str:
        """In lower case and without the packer's suffix."""
        return re.sub(r"\.(gz|bz2|xz)$", "", self.name.lower())


class Stream:
    """A file's unpacked bytes. Damage and excess are `InputError`s."""

    def __init__(self, file: File, encoding: str | None) -> None:
        self.name, self.encoding, self.has_undecodable = file.name, encoding, False
        with _reading(self.name):
            self._packed = packed = file.open_packed()
            packers = [unpack for mark, unpack in _PACKERS.items() if _peek(packed).startswith(mark)]
            self._bytes: IO[bytes] = packers[0](packed) if packers else packed
            self.magic, self.close = _peek(self._bytes), packed.close

    def read(self, size: int) -> bytes:
        """So many bytes, and on to the end of the line if that is near."""
        with _reading(self.name):
            chunk = self._bytes.read(size) + self._bytes.readline(size)
            check_size(self.name, self._bytes.tell(), self._packed.tell())
        return chunk

    def seekable(self) -> IO[bytes]:
        """For formats that are not read from front to back."""
        if isinstance(self._bytes, io.BufferedReader):
            return self._bytes
        return io.BytesIO(b"".join(iter(partial(self.read, 2**22), b"")))


def files_at(path: Path) -> list[File]:
    """The file itself, or what a folder or a zip archive holds, in the order of names."""
    with _reading(str(path)):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if path.is_file():
            return _unzip(path, path.name, named=True)
        if not path.is_dir():
            raise InputError(f"{path} is not a regular file; save it as one first")
        inside = _listed(found.relative_to(path).as_posix() for found in path.rglob("*") if found.is_file())
        files = [file for name in inside for file in _unzip(path / name, name, named=False)]
    if not files:
        raise InputError(f"the folder {path} holds no files")
    return files


def _unzip(path: Path, name: str, named: bool) -> list[File]:
    name = name.encode(errors="replace").decode()
    whole = File(name, lambda: path.open("rb"), named)
    with _reading(name), path.open("rb") as file:
        check_size(name, path.stat().st_size, path.stat().st_size)
        if not _peek(file).startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return [whole]
        with zipfile.ZipFile(file) as archive:
            members = {member.filename: member.file_size for member in archive.infolist()}
    check_size(name, sum(members.values()), path.stat().st_size)
    if _WORKBOOK_PARTS & set(members):
        return [whole]
    inside = _listed(member for member in members if not member.endswith("/"))
    if not inside:
        raise InputError(f"{name} holds no files")
    named = named and len(inside) == 1
    return [File(f"{name}/{member}", partial(_member, path, member), named) for member in inside]


def _member(path: Path, member: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        return archive.open(member)  # keeps the archive's file open until it is closed itself


def _listed(names: Iterable[str]) -> list[str]:
    """Without hidden and lock files, and with part-2 before part-10."""
    visible = (name for name in names if not re.search(r"(^|/)(\.[^./]|~\$|__MACOSX/|_SUCCESS$)", name))
    return sorted(visible, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name))


def _peek(file: IO[bytes]) -> bytes:
    start = file.read(512)
    file.seek(0)
    return start


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        reason = getattr(error, "strerror", None) or f"it is damaged, cut short or locked ({error})"
        raise InputError(f"cannot read {name}: {reason}") from error
