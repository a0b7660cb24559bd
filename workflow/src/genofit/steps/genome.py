"""Step: one link in the chain of jobs that fits `bayes` to a batch of traits."""

from genofit.models.bayes.cost import useful_threads
from genofit.models.bayes.run import advance
from genofit.steps.job import Job, for_each, fraction
from genofit.steps.results import save_result


def fit_genome(job: Job) -> None:
    plan, model, selection = job.plan, job.model, job.selection()
    names, (link, links) = job.share(model.traits), fraction(job.link)
    threads = min(job.threads, useful_threads(selection.study.splits.n_folds))

    def fit(name: str) -> None:
        trait, folder = selection.trait(name), plan.trait_file(model, name, ".chain")
        genotypes, study = selection.genotypes, selection.study
        prediction = advance(
            genotypes, study, trait, folder, link / links, threads, model.tile_samples
        )
        if prediction is not None:
            save_result(plan, model, selection, trait, prediction)

    for_each(fit, names, job.threads // threads, "Fitting traits")
