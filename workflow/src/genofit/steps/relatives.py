"""Step: warn when close relatives lie in different folds."""

from genofit.steps.job import Job
from genofit.study.relatives import warn_of_relatives


def check_relatives(job: Job) -> None:
    selection = job.selection()
    warn_of_relatives(selection.genotypes, selection.study)
