"""Bytes in any encoding as UTF-8 with plain line ends."""

import codecs
import io
from collections.abc import Iterable, Iterator
from typing import Final

from recloop_ingest.files import Stream
from recloop_ingest.limits import MAX_LINE_BYTES
from recloop_ingest.table import NotALogError
from recloop_schemas.errors import InputError

FIRST_CHUNK_BYTES = 2**18
CHUNK_BYTES = 2**22
_WIDE: Final = ["utf_16", "utf_16_le", "utf_16_be"]
_NARROW: Final = ["utf_8", "cp1252"]  # a few names cannot tell other code pages apart, so users name those


def utf8_chunks(stream: Stream, encoding: str | None) -> Iterator[bytes]:
    """Bytes that do not fit the encoding come out as invalid UTF-8, so that their row can be named."""
    decoder, stream.encoding = None, encoding
    for number, chunk in enumerate(_chunks(stream)):
        wide = number == 0 and (b"\0" in chunk[:16] or chunk[:2] in (b"\xff\xfe", b"\xfe\xff"))
        # The encodings agree on ASCII, and the first accent may come late.
        if encoding is None and (wide or not chunk.isascii()):
            encoding = stream.encoding = _detect(chunk, wide, stream.name)
        if encoding and codecs.lookup(encoding).name != "utf-8":
            decoder = decoder or io.IncrementalNewlineDecoder(
                codecs.getincrementaldecoder(encoding)("surrogateescape"), translate=True
            )
            try:
                chunk = decoder.decode(chunk, final=not chunk).encode(errors="surrogateescape")
            except UnicodeError as error:
                raise NotALogError(f"{stream.name} is not {encoding} text; check --encoding") from error
        elif b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield chunk if number else chunk.removeprefix(codecs.BOM_UTF8)


def whole_lines(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """The same bytes in blocks that end with a line end."""
    rest = b""
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1
        if len(rest) + (chunk.find(b"\n") if end else len(chunk)) > MAX_LINE_BYTES:
            raise InputError(f"{name} has a line longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
        if end:
            yield b"".join((rest, memoryview(chunk)[:end]))
        rest = chunk[end:] if end else rest + chunk
    if rest:
        yield rest + b"\n"


def decoded(block: bytes) -> str:
    return block.decode(errors="surrogateescape")


def _chunks(stream: Stream) -> Iterator[bytes]:
    """The last is empty. The others do not end within a UTF-8 character or a CRLF."""
    size = FIRST_CHUNK_BYTES
    while chunk := stream.read(size):
        more, last = b"", chunk[-1:]
        while (last >= b"\x80" or last == b"\r") and len(more) < 4096:
            more += (last := stream.read(1))
        yield chunk + more
        size = CHUNK_BYTES
    yield b""


def _detect(chunk: bytes, wide: bool, name: str) -> str:
    from charset_normalizer import from_bytes

    # One line, so that a later one in another encoding is a bad row and does not garble all the rest.
    telling = chunk[:512] if wide else next(line for line in chunk.splitlines() if not line.isascii())
    # Names are not prose, so no text is too odd. What reads as UTF-8 is UTF-8.
    matches = from_bytes(
        telling, cp_isolation=_WIDE if wide else _NARROW, threshold=100, preemptive_behaviour=False
    )
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise NotALogError(f"{name} is not text in a known encoding; if it is text, name one with --encoding")
    return codecs.lookup(match.encoding).name
