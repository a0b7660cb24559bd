"""How long the samplers run. The plan reads these without importing the samplers."""

# The prior is learnt from at most so many chunks, evenly spread over the genome.
MAX_PRIOR_CHUNKS = 50
PRIOR_PASSES = 60  # over those chunks; the shares of the later half are averaged
SWEEPS_PER_PASS = 2

BURN_IN_SWEEPS = 50
KEPT_SWEEPS = 300
