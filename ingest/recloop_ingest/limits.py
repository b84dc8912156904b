"""What is refused. Each limit lies well above the largest public listening logs."""

from typing import Final

MAX_LINE_BYTES: Final = 16 * 2**20
MAX_UNPACKED_BYTES: Final = 64 * 2**30
MAX_ITEMS: Final = 20_000_000
MAX_SESSIONS: Final = 50_000_000
