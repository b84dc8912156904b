"""Bytes in any encoding as UTF-8 with plain line ends."""

import codecs
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, groupby, islice
from typing import Final

import pyarrow as pa

from recloop_ingest.limits import MAX_LINE_BYTES
from recloop_ingest.readers.files import Stream
from recloop_ingest.readers.table import NotALogError
from recloop_schemas.errors import InputError

CHUNK_BYTES = 2**22
UNDECODABLE: Final = "\ufdd0"
"""Stands for bytes that do not fit the encoding, so that their row can be named. No text holds it."""
ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be cp1250 cp1251 cp1252 cp1254 cp932 cp949 gb18030"

codecs.register_error("recloop", lambda error: (UNDECODABLE, getattr(error, "end", 0)))


def utf8_chunks(stream: Stream) -> Iterator[bytes]:
    """The encodings agree on ASCII and the first accent may come late, so chardet is asked when it does."""
    decoder = None
    for number, chunk in enumerate(chain(iter(partial(stream.read, CHUNK_BYTES), b""), [b""])):
        if not decoder and (stream.encoding or not chunk.isascii() or (number == 0 and b"\0" in chunk[:16])):
            stream.encoding = codecs.lookup(stream.encoding or _detect(chunk, stream.name)).name
            inner = codecs.getincrementaldecoder(stream.encoding)("recloop")
            decoder = io.IncrementalNewlineDecoder(inner, translate=True)
        if decoder and not (stream.encoding == "utf-8" and _is_utf8(chunk)):
            try:
                chunk = decoder.decode(chunk, final=not chunk).encode()
            except UnicodeError:
                raise NotALogError(f"{stream.name} is not {stream.encoding} text; check --encoding") from None
            stream.has_undecodable |= UNDECODABLE.encode() in chunk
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
            yield rest + chunk[:end]
        rest = chunk[end:] if end else rest + chunk
    if rest:
        yield rest + b"\n"


def _detect(chunk: bytes, name: str) -> str:
    import chardet

    lines = (line for line in chunk.splitlines(True) if not line.isascii() or b"\0" in line)
    # A file that goes on in another encoding is to have bad rows from there, and not be garbled throughout.
    sample = chunk if b"\0" in chunk[:16] else b"".join(islice(next(groupby(lines, _is_utf8))[1], 1000))
    if encoding := chardet.detect(sample, include_encodings=ENCODINGS.split())["encoding"]:
        return encoding
    raise NotALogError(f"{name} is not CSV, TSV, JSON, Parquet or a workbook; if it is text, give --encoding")


def _is_utf8(text: bytes) -> bool:
    with suppress(pa.ArrowInvalid):
        return bool(pa.scalar(text).cast(pa.string()).is_valid)
    return False
