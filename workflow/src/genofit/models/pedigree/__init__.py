"""Single-step: one relationship matrix from a pedigree and from the genotypes of some of it.

    kernels        the two compiled passes over a pedigree
    relationships  products with the pedigree's matrix A, which is never formed whole
    single_step    H among the study's individuals, on which `gblup` and `blend` fit
    pedigree_only  a fit's values for those who have neither records nor genotypes
    newcomers      a fit's values for those who are genotyped later

docs/pedigrees.md gives the method.
"""
