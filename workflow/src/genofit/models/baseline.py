"""What the covariates predict alone, random columns included."""

import numpy as np

from genofit.models.fixed import covariate_baseline
from genofit.study.study import Study
from genofit.tables.phenotypes import Trait


def record_baseline(study: Study, trait: Trait) -> np.ndarray | None:
    """Held out, for each record; None when there are no covariates."""
    if not study.records.random:
        return covariate_baseline(study.of_records, trait.by_record, trait.binary)
    from genofit.models.gblup.outcome import Predictor

    predictor = Predictor(study, trait)
    for fit in range(len(study.splits.held_out)):
        predictor.add_baseline(fit)
    return predictor.baseline
