"""Sizes past which a file is taken for a mistake. Each is well above any biobank."""

from dataclasses import dataclass

MAX_LINE_BYTES = 16 * 2**20
MAX_COLUMNS = 200_000
MAX_SAMPLES = 20_000_000
MAX_VARIANTS = 2_000_000_000


@dataclass(frozen=True)
class Unpacking:
    """What a packed file may unpack to. It grows with the file, so a large table passes."""

    free: int
    per_byte: int

    def given(self, packed_bytes: int) -> int:
        return self.free + self.per_byte * packed_bytes

    def __str__(self) -> str:
        return f"{self.free:,}, and {self.per_byte} for each packed byte"


UNPACKED_BYTES = Unpacking(32 * 2**20, 200)
# A line with an ID of its own, or a cell with its address, packs to no less than 2 bytes.
UNPACKED_LINES = Unpacking(250_000, 1)
UNPACKED_TAGS = Unpacking(200_000, 4)
SHEET_CELLS = Unpacking(30_000_000, 10)  # with the gaps between those that are filled
MAX_STYLED_BYTES = 256 * 2**20
MAX_UNUSED_STRINGS = 100_000
