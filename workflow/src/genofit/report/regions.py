"""The regions that stand out in a model's map of the genome."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from genofit.outputs import Row
from genofit.report.data import ChunkScores, StudyFacts


class Finding(NamedTuple):
    """A run of neighbouring chunks that all stand out, and so most likely share one signal."""

    chunks: list[Row]
    indices: list[int]  # of those chunks, among all chunks
    peak: int  # the index, among all chunks, of the one with the strongest signal

    @property
    def place(self) -> Row:
        """Its chromosome, start and end, under the names that a chunk has for them."""
        return {
            "chrom": self.chunks[0]["chrom"],
            "start": min(chunk["start"] for chunk in self.chunks),
            "end": max(chunk["end"] for chunk in self.chunks),
        }

    @property
    def chunk_numbers(self) -> str:
        first, last = self.chunks[0]["chunk"], self.chunks[-1]["chunk"]
        return str(first) if first == last else f"{first} to {last}"

    @property
    def n_variants(self) -> int:
        return sum(chunk["n_variants"] for chunk in self.chunks)


def find_regions(study: StudyFacts, scores: ChunkScores) -> list[Finding]:
    """Return the regions that stand out and have a position, the strongest first."""
    runs: list[list[int]] = []
    for index in np.flatnonzero(scores.stands_out()).tolist():
        if study.chunks[index]["start"] is None:
            continue
        is_adjacent = bool(runs) and runs[-1][-1] == index - 1
        if is_adjacent and study.chunks[index - 1]["chrom"] == study.chunks[index]["chrom"]:
            runs[-1].append(index)
        else:
            runs.append([index])

    strength = scores.series[scores.measure]
    regions = [
        Finding([study.chunks[index] for index in run], run, peak=run[strength[run].argmax()])
        for run in runs
    ]
    return sorted(regions, key=lambda region: -strength[region.peak])


def count_shared_regions(regions: Sequence[Finding], other_map: ChunkScores) -> int:
    """Return how many of one model's regions have a chunk that stands out in another's map."""
    stands_out = other_map.stands_out()
    return sum(bool(stands_out[region.indices].any()) for region in regions)
