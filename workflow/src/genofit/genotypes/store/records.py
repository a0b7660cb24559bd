"""What a store remembers of the files behind each shard."""

import json
from dataclasses import dataclass

import numpy as np

from genofit.genotypes.counts import n_columns
from genofit.genotypes.store.shards import seal, unseal

COUNT_TYPES = {"calls": "<u4", "dosages": "<i8"}


@dataclass(frozen=True)
class ShardRecord:
    times: list[int]
    checksum: int
    counts: np.ndarray

    def to_bytes(self, holds: str) -> bytes:
        header = json.dumps([self.times, self.checksum]).encode()
        return seal(header + b"\n" + self.counts.astype(COUNT_TYPES[holds]).tobytes())

    @classmethod
    def from_bytes(cls, data: bytes, holds: str) -> "ShardRecord":
        header, counts = unseal(data).split(b"\n", 1)
        times, checksum = json.loads(header)
        table = np.frombuffer(counts, COUNT_TYPES[holds]).reshape(-1, n_columns(holds))
        return cls(times, checksum, table)
