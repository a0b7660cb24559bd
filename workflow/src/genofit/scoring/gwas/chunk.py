"""One chunk of a GWAS as the sampler takes it: its checked statistics, and their correlations."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from genofit.files import atomic, save_arrays
from genofit.scoring.gwas import linkage
from genofit.scoring.gwas.alignment import AlignedGwas, load_fields
from genofit.scoring.gwas.consistency import Neighbourhoods
from genofit.scoring.gwas.overlap import Probe
from genofit.study.genotypes import Genotypes

PROBE = ".probe.npz"
BAND_STEPS = 32_767  # a correlation of 1, in the 16 bits that a saved band has for each
# On standardised genotypes, the variance of a variant's effect goes with its dosages' variance to
# this power, as in most human traits (Speed et al. 2020, Nat. Genet. 52:458).
FREQUENCY_POWER = 0.75


class EffectSizes(NamedTuple):
    """The prior of a usual variant's effect. The first component is that of no effect."""

    variances: np.ndarray
    shares: np.ndarray


class ChunkPosterior(NamedTuple):
    """The fit of a chunk. Each array has an entry for each of its variants, and its flanks'."""

    effects: np.ndarray  # u; all 0 if it is abandoned
    explained: np.ndarray  # each variant's part of u'Ru
    is_used: np.ndarray  # as in `LinkedChunk`
    noise: float  # likewise, and so before any caution against divergence
    has_diverged: bool  # at the first attempt
    is_abandoned: bool  # as every attempt diverged


@dataclass(frozen=True)
class LinkedChunk:
    """A chunk that is ready to fit. Each array has a row for each variant, in its flanks too."""

    band: np.ndarray  # tapered, in BAND_STEPS, and without its first column of ones
    z: np.ndarray  # in multiples of `unit`, and so are the effects that the sampler draws
    unit: np.ndarray  # the SD of its statistic's noise: 1, or more near large effects
    is_used: np.ndarray  # false where the statistic contradicts its neighbours'
    prior_scale: np.ndarray  # the variance of its u, beside that of a usual variant's
    mean_ld_score: float
    probe: Probe
    noise: float  # what is added to the correlations' diagonal; s in consistency.py

    def save(self, path: Path) -> None:
        """Write the .npz file `path`, after the probe and the band, which get files beside it."""
        with atomic(path.with_suffix(".npy")) as file:
            np.save(file, self.band)
        save_arrays(path.with_suffix(PROBE), vars(self.probe))
        save_arrays(path, vars(self) | {"band": None, "probe": None})

    @classmethod
    def load(cls, path: Path) -> "LinkedChunk":
        """Read what `save` wrote."""
        return cls(np.load(path.with_suffix(".npy")), probe=load_probe(path), **load_fields(path))


def load_probe(chunk_path: Path) -> Probe:
    """Read only the probe of the chunk that was saved at this path."""
    return Probe(**load_fields(chunk_path.with_suffix(PROBE)))


def link_chunk(gwas: AlignedGwas, genotypes: Genotypes, span: linkage.ChunkSpan) -> LinkedChunk:
    """Return one chunk with its correlations in these genotypes, which are all the kept ones."""
    variants = gwas.variants[span.with_flanks]
    z = gwas.z[span.with_flanks]
    band = linkage.correlation_band(genotypes.subset(variants), gwas.width)
    linkage.separate_chromosomes(band, genotypes.contigs[variants])
    linkage.allow_for_sample_sizes(band, gwas.n[span.with_flanks])

    n_samples = min(genotypes.n_samples, linkage.MAX_SAMPLES)
    neighbourhoods = Neighbourhoods(band, z, n_samples)
    neighbourhoods.drop_contradictions()
    noise = neighbourhoods.noise_level()
    probe = Probe.of_chunk(neighbourhoods, noise, gwas.n[span.with_flanks], span.core_within_flanks)

    band *= linkage.taper(gwas.width)
    ld_score = linkage.ld_scores(band)
    signal = np.where(neighbourhoods.is_used, (z**2 - 1) / ld_score, 0)
    unit = np.sqrt(1 + _linkage_error_variance(signal, gwas.width, n_samples))
    scale = gwas.n * genotypes.scale[gwas.variants] ** (2 * FREQUENCY_POWER)
    return LinkedChunk(
        band=np.rint(BAND_STEPS * band[:, 1:]).astype(np.int16),
        z=z / unit,
        unit=unit,
        is_used=neighbourhoods.is_used,
        prior_scale=scale[span.with_flanks] / scale.mean() / unit**2,
        mean_ld_score=float(ld_score.mean()),
        probe=probe,
        noise=noise,
    )


def _linkage_error_variance(signal: np.ndarray, width: int, n_samples: int) -> np.ndarray:
    """Return the variance that the correlations' sampling errors add to each statistic.

    Each correlation errs by 1/√n_samples, and is multiplied by a neighbour's effect. `signal` has
    each variant's estimated u².
    """
    taper = linkage.taper(width)
    both_sides = np.concatenate([taper[:0:-1], taper])
    nearby_signal = np.convolve(signal, both_sides**2)[width : width + len(signal)]
    return np.asarray(nearby_signal.clip(0) / n_samples)
