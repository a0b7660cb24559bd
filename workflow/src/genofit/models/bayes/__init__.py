"""One genome-wide regression with a mixture prior, fitted by Gibbs sampling.

    y = X a + Z b + e

X holds the intercept and covariates, and Z the standardised genotypes. docs/bayes.md gives the
priors. To read the code, go from run.py through sampler.py and chains.py to gibbs.py.

These words are used throughout:

lane        One of the 8 places in a SIMD vector. Each runs one chain.
fit group   The fits (training sets) whose chains share a vector, and so each read of a genotype.
block       64 neighbouring variants that share a Gram matrix.
segment     The blocks that are read from the working file at once.
pass        One update of every effect in the genome, followed by one of the prior.
sweep       One update of every effect in a block. A pass may sweep each block several times.
row         A sample that trains some fit. The working file holds no others.
row set     A fixed share of the rows. Its sums are made apart, so that threads can share a block.
"""
