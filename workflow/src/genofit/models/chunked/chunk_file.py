"""One chunk's fits on disk: each trait's arrays, then a JSON index, then the index's offset."""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import UserError
from genofit.files import atomic
from genofit.models.chunked.chunk_fit import ChunkFit

OFFSET_BYTES = 8
ARRAYS = {"genetic": np.float32, "fixed": np.float64, "weights": np.float64}


def write_fits(
    path: Path, fits: Iterable[tuple[str, ChunkFit, dict[str, Any]]], with_arrays: bool
) -> None:
    """`fits` gives each trait's name, fit and scores."""
    index = {}
    with atomic(path) as handle:
        for trait, fit, scores in fits:
            places = {}
            for name, dtype in ARRAYS.items():
                if with_arrays and (array := getattr(fit, name)) is not None:
                    places[name] = [handle.tell(), array.shape]
                    handle.write(np.ascontiguousarray(array, dtype).data)
            notes = {"log_odds": fit.log_odds, "unconverged": fit.unconverged, "chosen": fit.chosen}
            index[trait] = {"arrays": places, "scores": scores, **notes}
        offset = handle.tell()
        handle.write(json.dumps(index).encode() + offset.to_bytes(OFFSET_BYTES, "little"))


def read_index(path: Path) -> dict[str, dict[str, Any]]:
    try:
        with path.open("rb") as handle:
            handle.seek(-OFFSET_BYTES, os.SEEK_END)
            handle.seek(int.from_bytes(handle.read(), "little"))
            return json.loads(handle.read()[:-OFFSET_BYTES])
    except (OSError, ValueError):
        raise UserError(
            f"{path}: this fitted chunk is missing or damaged.\n"
            f"Delete {path.parent.parent} and run again."
        ) from None


class TraitFits:
    """One trait's fits, over the files of all chunks."""

    def __init__(self, paths: Sequence[Path], trait: str) -> None:
        self.paths = paths
        self.entries = [read_index(path)[trait] for path in paths]

    def array(self, chunk: int, name: str) -> Any:
        if name not in self.entries[chunk]["arrays"]:
            return None
        offset, shape = self.entries[chunk]["arrays"][name]
        count = int(np.prod(shape))
        return np.fromfile(self.paths[chunk], ARRAYS[name], count, offset=offset).reshape(shape)

    def fit(self, chunk: int) -> ChunkFit:
        arrays = {name: self.array(chunk, name) for name in ARRAYS}
        return ChunkFit(**arrays, log_odds=self.entries[chunk]["log_odds"])

    def genetic(self, pools: Sequence[np.ndarray], samples: slice) -> np.ndarray:
        """Pools × samples × views: the sum over each pool's chunks."""
        n_views = self.entries[0]["arrays"]["genetic"][1][1]
        parts = np.zeros((len(pools), samples.stop - samples.start, n_views), np.float32)
        one = np.empty_like(parts[0])
        for pool, part in zip(pools, parts, strict=True):
            for chunk in pool:
                with self.paths[chunk].open("rb") as handle:
                    offset = self.entries[chunk]["arrays"]["genetic"][0]
                    handle.seek(offset + samples.start * one[0].nbytes)
                    handle.readinto(one.data)
                part += one
        return parts
