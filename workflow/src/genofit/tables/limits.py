"""Sizes past which a file is taken for a mistake. Each is well above any biobank."""

MAX_LINE_BYTES = 16 * 2**20
MAX_COLUMNS = 200_000
MAX_SAMPLES = 20_000_000
MAX_VARIANTS = 2_000_000_000
