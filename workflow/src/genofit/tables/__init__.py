"""Users' tables: phenotypes, covariates, folds and lists of IDs."""
