# Elastic-net logistic regression on one region. The grid is searched by Brier score within each
# training set, and the result is judged on a test set that no choice has seen.
#
#   snakemake --cores 2 --configfile config/elastic_net.yaml

genotypes: example_data/cohort
output: results/elastic_net

phenotypes:
  file: example_data/phenotypes.tsv
  traits: [disease]
variants:
  regions: ["3:1-20000000"]
chunks:
  variants: 1000 # all in one chunk

validation:
  test: 0.2
  stratify_by: disease

models:
  enet:
    estimator: sklearn.linear_model.LogisticRegression
    params: {solver: saga, max_iter: 2000}
    grid:
      l1_ratio: [0.1, 0.5, 0.9]
      C: [0.01, 0.1, 1]
    scoring: neg_brier_score
