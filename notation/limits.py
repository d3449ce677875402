"""Limits of size and nesting, far above real use. `docs/formats.md` sets them beside the largest real files."""

import os

from ritornello.notation.errors import NotationError

MIDI_BYTES = 32 * 2**20
TUNEBOOK_BYTES = 16 * 2**20
SCORE_BYTES = 32 * 2**20
CHUNKS = 65_535
NOTES = 2_000_000
SECONDS = 24 * 3600
FILE_HEADER_CHARACTERS = 4000
REST_BARS = 100_000
FIELD_CHARACTERS = 10_000
TUNES = 200_000
TUNE_CHARACTERS = 250_000
WRITTEN_BARS = 20_000
PLAYED_EVENTS = 500_000
PARTS = 1000
CHORD_NOTES = 128
SECTIONS = 2000
PASSES = 32
TUPLET_NESTING = 4
PART_NESTING = 8


def check(amount: float, limit: int, what: str) -> None:
    """Refuse an amount over its limit."""
    if not amount <= limit:
        raise NotationError(f"over the limit of {limit:,} {what}")


def read_bytes(path: str | os.PathLike[str], limit: int) -> bytes:
    """A file's content, unless it is over the limit."""
    with open(path, "rb") as file:
        check(os.fstat(file.fileno()).st_size, limit, "bytes")
        return file.read()
