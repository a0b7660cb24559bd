# Relative paths start at this folder. Every key is described in genofit's config/README.md.

# A PLINK prefix, or a .pgen, .vcf.gz, .bgen, .hmp.txt or .csv. One per chromosome: "chr{chrom}.bgen".
# As it stands, this names a simulated cohort, which is made on first use.
genotypes: example_data/cohort

phenotypes:
  file: null # a table with FID, IID and a column for each trait. null: column 6 of the .fam
  traits: null # such as [height, disease]. null: every column

covariates:
  file: null # a table like the one above

validation:
  folds: 5
  group_by: null # such as FID, to judge predictions for families that the model has not seen

models:
  linear: {estimator: linear} # dask-ml, on each chunk of the genome. Leave it out to save time
  ridge: {estimator: ridge} # the same model, much faster
  bayes: {estimator: bayes} # the whole genome at once: usually the most accurate

# Read under `snakemake --profile profiles/slurm`.
cluster:
  partition: null # null: your site's default
  account: null
