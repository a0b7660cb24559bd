"""What a final fit's interactions add to variance.tsv and interactions.tsv."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from genofit.models.fit import Fit, variance_row
from genofit.models.interactions import dosage_reader
from genofit.models.known_part import INTERACTION, with_known_part
from genofit.study.genotypes import Genotypes
from genofit.study.study import Study
from genofit.study.trait import Trait


def with_interaction_rows(fit: Fit, genotypes: Genotypes, study: Study, trait: Trait) -> Fit:
    """Return the final fit with its interactions in its tables and its reliabilities.

    Where none was found, their share is 0 and has no interval: the search can miss small ones.
    """
    bound = 0.0 if fit.interactions else math.nan
    variance = [
        row | {"component": f"random:{INTERACTION}"} if row["component"] == INTERACTION else row
        for row in fit.tables["variance"]  # a column of `covariates.random` may have that name
    ]
    place = 1 + [row["component"] for row in variance].index("nonadditive")
    variance.insert(place, variance_row(INTERACTION, 0.0, bound, bound))
    fit = replace(fit, tables={"variance": variance})
    if not fit.interactions:
        return fit

    read = dosage_reader(genotypes)
    values_by_pair: dict[tuple[int, int], Any] = defaultdict(float)
    for interaction in fit.interactions:
        values_by_pair[interaction.variants] += interaction.values(read)
    total = np.sum(list(values_by_pair.values()), axis=0)
    of_everyone = np.pad(total, (0, len(study.individuals) - len(total)))
    fit = with_known_part(fit, study, trait, of_everyone, INTERACTION)

    is_training = study.individuals_with(trait.training_rows())[: len(total)]
    variances = np.array([values[is_training].var() for values in values_by_pair.values()])
    shares = fit.tables["variance"][place]["share"] * variances / variances.sum()
    rows = [
        {"variants": pair, "share": share}
        for share, pair in sorted(zip(shares.tolist(), values_by_pair, strict=True), reverse=True)
    ]
    return replace(fit, tables={**fit.tables, "interactions": rows})
