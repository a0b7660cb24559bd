"""Step: write one model's predictions and weights."""

from itertools import compress

import numpy as np

from genofit.steps.job import Job, for_each
from genofit.steps.labels import SAMPLE_NAMES, WEIGHT_NAMES, WEIGHT_PLACES
from genofit.steps.results import load_prediction
from genofit.tsv import cells, read_lines, write_columns

SPLITS = np.array(["cv", "test", "unphenotyped"], object)


def write_model(job: Job) -> None:
    plan, model, selection = job.plan, job.model, job.selection()
    fold, is_test, mean, scale = selection.arrays("fold", "is_test", "mean", "scale")
    kept = np.bincount(*selection.arrays("variants")).astype(bool).tobytes()
    labels, folder = np.array([*selection.facts["folds"], None], object), selection.folder

    def write(name: str) -> None:
        prediction, observed = load_prediction(plan, model, name), selection.trait(name).values
        file, lacking = f"{plan.trait_stems[name]}.tsv", np.isnan(observed)
        predictions = {
            "FID\tIID": read_lines(folder / SAMPLE_NAMES),
            "split": cells(SPLITS[np.where(lacking, 2, is_test)]),
            "fold": cells(labels[np.where(lacking, -1, fold)]),
            "observed": cells(observed, digits=15),
            "predicted": cells(prediction.predicted),
            "genetic_value": cells(prediction.genetic_value),
        }
        write_columns(plan.path("predictions", model.stem, file), predictions)
        if model.has_weights:
            weights = {
                "id\teffect_allele": compress(read_lines(folder / WEIGHT_NAMES), kept),
                "weight": cells(prediction.weights / scale),
                "other_allele\tchrom\tpos": compress(read_lines(folder / WEIGHT_PLACES), kept),
                "frequency": cells(mean / 2),
            }
            write_columns(plan.path("weights", model.stem, file), weights)

    for_each(write, model.traits, job.threads, "Writing traits")
