"""Where a run has written each trait's genetic values, for the steps that rank them."""

import math
from collections import defaultdict

from genofit import outputs
from genofit.files import read_json
from genofit.report.ranking import CohortValues
from genofit.steps.job import Job
from genofit.steps.plan import UNRANKED

TRAINING_COHORT = "(this study)"  # what a ranking calls the run's own samples


def genetic_value_files(job: Job) -> dict[str, dict[str, list[CohortValues]]]:
    """Return, by trait and then by model, the file of genetic values of each cohort."""
    plan = job.plan
    n_genotyped = math.inf  # a hybrid is as good as genotyped, through its parents
    if plan.models and not plan.has_hybrids:
        n_genotyped = job.selection().study_facts["n_genotyped"]
    files: dict[str, dict[str, list[CohortValues]]] = defaultdict(lambda: defaultdict(list))
    for model in plan.predicting_models:
        for trait, trait_stem in model.traits.items():
            path = plan.path(outputs.PREDICTIONS.path.format(model=model.stem, trait=trait_stem))
            values = CohortValues(
                TRAINING_COHORT, outputs.PREDICTIONS, path, n_genotyped=n_genotyped
            )
            files[trait][model.name].append(values)
    for target in plan.targets.values():
        unranked = read_json(plan.folder("write_scores", target.stem) / UNRANKED)
        for scorer_stem in target.scorers:
            scorer = plan.scorers[scorer_stem]
            for trait, trait_stem in scorer.traits.items():
                stems = {"cohort": target.stem, "model": scorer.stem, "trait": trait_stem}
                path = plan.path(outputs.SCORES.path.format(**stems))
                values = CohortValues(target.name, plan.score_format, path, unranked)
                files[trait][scorer.name].append(values)
    return files
