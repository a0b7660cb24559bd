"""What a store remembers of the files behind each shard."""

import json
from dataclasses import dataclass

import numpy as np

from genofit.genotypes.counts import COUNTED_CALLS
from genofit.genotypes.store.shards import seal, unseal


@dataclass(frozen=True)
class ShardRecord:
    times: list[int]
    checksum: int
    counts: np.ndarray

    def to_bytes(self) -> bytes:
        header = json.dumps([self.times, self.checksum]).encode()
        return seal(header + b"\n" + self.counts.astype("<u4").tobytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> "ShardRecord":
        header, counts = unseal(data).split(b"\n", 1)
        times, checksum = json.loads(header)
        return cls(times, checksum, np.frombuffer(counts, "<u4").reshape(-1, len(COUNTED_CALLS)))
