# Relative paths start at this folder. Every key is described in genofit's config/README.md.

# A PLINK prefix, or a .pgen, .vcf.gz, .bgen, .hmp.txt or .csv. One per chromosome: "chr{chrom}.bgen".
# As it stands, this names a simulated cohort, which is made on first use.
genotypes: example_data/cohort

phenotypes:
  file: null # a table with the sample IDs and a column for each trait. null: column 6 of the .fam
  traits: null # such as [height, disease]. null: every column
  lower_is_better: [] # such as [disease], whose best candidates have the lowest values
  repeated: false # true: a row for each plot or visit. Needs gblup or blend

covariates:
  file: null # a table like the one above
  columns: null # such as [sex, age]. With `repeated`, they may be in the phenotype table
  random: [] # such as [block] or [cage], whose effects are shrunk. Needs gblup or blend

validation:
  folds: 5
  group_by: null # such as FID, to judge predictions for families that the model has not seen

# Keep those that you need.
models:
  bayes: {estimator: bayes} # any number of samples: accurate, and maps the genome
  gblup: {estimator: gblup} # up to about 20,000 samples: plot records, heritability, reliabilities
  # blend: {estimator: blend} # both of those, and non-additive effects: the most accurate
  # sites: {estimator: gblup, params: {joint: true}} # traits or sites that inform each other
  # ridge: {estimator: ridge} # the fastest at biobank size, with an R² for each chunk
  # lasso: {estimator: linear, params: {penalty: l1, alpha: 50}} # dask-ml, on each chunk

# To choose parents and crosses by several traits. Give a trait that should fall a negative weight.
# breeding:
#   index: {yield: 2, disease: -1}

# Read under `snakemake --profile profiles/slurm`.
cluster:
  partition: null # null: your site's default
  account: null
