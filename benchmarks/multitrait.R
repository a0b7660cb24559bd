# BGLR's Multitrait on the folds in FOLDER: Rscript multitrait.R FOLDER ITERATIONS.
# Prints the mean R² over traits, and the CPU seconds of the fits.
library(BGLR)
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
iterations <- as.integer(arguments[2])
load <- function(name) unname(as.matrix(read.table(name)))
y <- load("y.tsv")
fold <- load("fold.tsv")
kinship <- load("kinship.tsv")
predicted <- y
set.seed(1)
started <- proc.time()
for (k in unique(fold[!is.na(fold)])) {
  held <- which(fold == k)
  seen <- replace(y, held, NA)
  # BGLR's default prior, but diagonal: with these gaps its own is not positive definite.
  prior <- list(type = "UN", df0 = ncol(y) + 1,
                S0 = diag(apply(seen, 2, var, na.rm = TRUE)) * (ncol(y) + 1))
  fit <- Multitrait(seen, list(list(K = kinship, model = "RKHS", Cov = prior)), resCov = prior,
                    nIter = iterations, burnIn = iterations / 5, verbose = FALSE)
  # As genofit does, draw on the line's other records through the residual covariance too.
  guess <- fit$ETAHat
  errors <- seen - guess
  R <- fit$resCov$R
  for (i in which(rowSums(!is.na(errors)) > 0)) {
    own <- !is.na(errors[i, ])
    guess[i, ] <- guess[i, ] + R[, own, drop = FALSE] %*% solve(R[own, own], errors[i, own])
  }
  predicted[held] <- guess[held]
}
spent <- proc.time() - started
total <- colSums(scale(y, scale = FALSE)^2, na.rm = TRUE)
cat(mean(1 - colSums((y - predicted)^2, na.rm = TRUE) / total), spent[1] + spent[2], "\n")
