"""Step: sum, for the study's own samples, the scores that one model builds on."""

from pathlib import Path

import numpy as np

from genofit.genotypes.store.selected import open_store
from genofit.models.scores.score_set import ScoreSet
from genofit.scoring.building import weights_on_kept
from genofit.steps.job import Job
from genofit.steps.plan import SCORE_SET
from genofit.steps.predict import open_scorer


def sum_scores(job: Job) -> None:
    """Put each score of the model's `scores` on the kept variants, and save it with its values."""
    plan = job.plan
    genotypes = job.selection().genotypes
    kept = open_store(Path(plan.store)).read_variants().take(genotypes.variants)
    rows = []
    for scorer in plan.scorers_under(job.model):
        trained = open_scorer(plan, scorer, plan.ploidy)
        per_copy = weights_on_kept(scorer.name, trained, kept, plan.config)
        rows.append((per_copy * genotypes.scale).astype(np.float32))
    ScoreSet.of(np.vstack(rows), genotypes).save(job.draft / SCORE_SET)
