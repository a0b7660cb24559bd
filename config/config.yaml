# The example, which runs when no --configfile is given. Its cohort is simulated on first use.
# For your own data, copy this file and change the paths. config/README.md lists every key.

genotypes: example_data/cohort # cohort.bed, cohort.bim and cohort.fam
output: results

phenotypes:
  file: example_data/phenotypes.tsv # FID, IID, and a column for each trait
covariates:
  file: example_data/covariates.tsv

validation:
  folds: 5

models:
  linear: {estimator: linear} # dask-ml, on each chunk of the genome
  ridge: {estimator: ridge, params: {alpha: auto}} # the same model, much faster
  bayes: {estimator: bayes} # the whole genome at once, and more accurate
