"""Hybrids from their parents' genotypes, by general and specific combining ability (GCA, SCA).

    genetic value of a/b = GCA_a + GCA_b + SCA_ab

    pools        the parents' relationships within each pool, and the pool of any other line
    terms        the covariances of GCA and SCA, for the mixed model of `gblup`
    final        makes the final fit of that model into a `HybridFit`
    hybrid_fit   gives any line its GCA, and any pair its value and reliability
    paired_lines the lines that are to be paired, and the pairs that are listed

A *line* is anything genotyped, and a *parent* a line that the phenotype table names. A parent's
*side* is 0 or 1, after its column. See docs/hybrids.md.
"""
