"""The whole fit of a GWAS in one process, which holds every chunk. The workflow's jobs do not."""

from genofit.genotypes.variants import Variants
from genofit.scoring.gwas.alignment import align_gwas
from genofit.scoring.gwas.chunk import link_chunk
from genofit.scoring.gwas.file import GwasFile
from genofit.scoring.gwas.overlap import Probe
from genofit.scoring.gwas.posterior import fit_chunk
from genofit.scoring.gwas.prior import learn_prior
from genofit.scoring.gwas.score import GwasScore, warn_of_doubts
from genofit.study.genotypes import Genotypes


def fit_in_memory(
    name: str, file: GwasFile, kept: Variants, genotypes: Genotypes, seed: int
) -> tuple[GwasScore, Probe]:
    """Return the score and the probe of the entry `name`. `kept` labels the genotypes."""
    gwas = align_gwas(file, kept, genotypes)
    chunks = [link_chunk(gwas, genotypes, span) for span in gwas.spans]
    prior = learn_prior(gwas, chunks.__getitem__, seed)
    fits = (fit_chunk(chunk, prior, seed, index) for index, chunk in enumerate(chunks))
    score = GwasScore.of(gwas, genotypes, fits)
    warn_of_doubts(name, gwas, score, genotypes.n_samples)
    return score, Probe.joined(gwas, (chunk.probe for chunk in chunks))
