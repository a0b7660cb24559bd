# BGLR's Multitrait on the folds in FOLDER: Rscript multitrait.R FOLDER ITERATIONS.
# Prints the mean R² over traits, and the CPU seconds of the fits.
library(BGLR)
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
iterations <- as.integer(arguments[2])
load <- function(name) unname(as.matrix(read.table(name)))
y <- load("y.tsv")
fold <- load("fold.tsv")
terms <- list(list(K = load("kinship.tsv"), model = "RKHS"))
predicted <- y
set.seed(1)
started <- proc.time()
for (k in unique(fold[!is.na(fold)])) {
  held <- which(fold == k)
  fit <- Multitrait(replace(y, held, NA), terms, nIter = iterations, burnIn = iterations / 5,
                    verbose = FALSE)
  # As genofit does, draw on the line's other records through the residual covariance too.
  guess <- fit$ETAHat
  errors <- replace(y, held, NA) - guess
  R <- fit$resCov$R
  for (i in which(rowSums(!is.na(errors)) > 0)) {
    seen <- !is.na(errors[i, ])
    guess[i, ] <- guess[i, ] + R[, seen, drop = FALSE] %*% solve(R[seen, seen], errors[i, seen])
  }
  predicted[held] <- guess[held]
}
spent <- proc.time() - started
total <- colSums(scale(y, scale = FALSE)^2, na.rm = TRUE)
cat(mean(1 - colSums((y - predicted)^2, na.rm = TRUE) / total), spent[1] + spent[2], "\n")
