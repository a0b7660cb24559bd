# BGLR's BayesB on each fold: Rscript bayesb.R FOLDER. bayes_speed.py writes the folder.
# Prints the out-of-fold R2 and the CPU seconds of the fits alone.
folder <- commandArgs(trailingOnly = TRUE)[1]
samples <- read.delim(file.path(folder, "samples.tsv"))
path <- file.path(folder, "z.bin")
z <- matrix(readBin(path, "double", file.size(path) / 8), nrow = nrow(samples))
invisible(loadNamespace("BGLR"))

set.seed(1)
predicted <- numeric(nrow(samples))
used <- system.time(
  for (fold in unique(samples$fold)) {
    train <- samples$fold != fold
    fit <- BGLR::BGLR(
      y = samples$y[train], ETA = list(list(X = z[train, ], model = "BayesB")),
      nIter = 1500, burnIn = 500, verbose = FALSE, saveAt = file.path(folder, "bglr_")
    )
    predicted[!train] <- fit$mu + z[!train, ] %*% fit$ETA[[1]]$b
  }
)
r2 <- 1 - sum((samples$y - predicted)^2) / sum((samples$y - mean(samples$y))^2)
cat(r2, used[["user.self"]] + used[["sys.self"]], "\n")
