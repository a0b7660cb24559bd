# One dask-ml least-squares fit on a small corner of a bed: the first 1,000 samples, and the
# first 100 variants of chromosome 11. The trait is column 6 of the .fam.
#
#   snakemake --cores 2 --configfile config/subset.yaml

genotypes: example_data/cohort
output: results/subset

samples:
  first: 1000
variants:
  chromosomes: [11]
  first: 100
chunks:
  variants: 100 # all in one chunk

models:
  linear: {estimator: linear, params: {alpha: 0}}
