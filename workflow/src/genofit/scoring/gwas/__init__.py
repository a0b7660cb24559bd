"""From the summary statistics of a GWAS to the weights of a score. No phenotype is used.

    z ~ N(R u, R),    u_j = √n_j b_j

z holds the variants' test statistics, R their correlations in the run's own genotypes, and b their
joint effects on standardised genotypes (Zhu and Stephens 2017, Ann. Appl. Stat. 11:1561).

A file goes through these modules in turn:

    headings, file   read it
    alignment        finds its variants in the cohort, and checks them against the frequencies
    linkage          gives the correlations of one chunk of neighbouring variants
    consistency      checks the chunk's statistics against those correlations
    prior            learns from all chunks how large the effects are
    posterior        fits one chunk, by the sampler of `gibbs`
    score            joins the chunks, and warns of whatever casts doubt on the weights

A GWAS chunk has nothing to do with `chunks.variants`.
"""
