"""Step: warn when close relatives lie in different folds."""

from genofit.selection.relatives import warn_of_relatives
from genofit.steps.job import Job


def check_relatives(job: Job) -> None:
    selection = job.selection()
    warn_of_relatives(selection.genotypes, selection.study)
