"""What is refused. Each limit lies well above real use."""

from typing import Final

from recloop_schemas.errors import InputError

MAX_LINE_BYTES: Final = 16 * 2**20
MAX_FILE_BYTES: Final = 64 * 2**30
MAX_PACKING: Final = 200  # real logs unpack to between 3 and 30 times their size
MAX_PLAYS: Final = 500_000_000
MAX_ITEMS: Final = 20_000_000
MAX_SESSIONS: Final = 50_000_000

_HARMLESS_BYTES: Final = 32 * 2**20


def check_size(name: str, unpacked: int, packed: int) -> None:
    if unpacked > MAX_FILE_BYTES:
        raise InputError(f"{name} holds more than the limit of {MAX_FILE_BYTES >> 30} GiB")
    if unpacked > max(_HARMLESS_BYTES, packed * MAX_PACKING):
        raise InputError(
            f"{name} unpacks to more than the limit of {MAX_PACKING} times its size; "
            "if it is a real log, unpack it first"
        )


def check_count(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(f"the log has more than the limit of {limit:,} {things}")
