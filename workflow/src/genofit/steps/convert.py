"""Steps: from the user's genotypes to the store."""

from functools import partial
from pathlib import Path

from genofit.genotypes.formats import reopen_cohort, survey_cohort
from genofit.genotypes.selected import SelectedCohort
from genofit.genotypes.store import convert
from genofit.genotypes.store.identity import check_identity, identify
from genofit.genotypes.store.layout import Layout, is_started
from genofit.genotypes.store.reader import Store
from genofit.genotypes.store.selected import open_store
from genofit.steps.job import Job, for_each


def init_store(job: Job) -> None:
    """Read and check the training cohort's labels, and make a store that has no genotypes yet."""
    if not job.plan.converts:  # Snakemake saw other paths, but the plan found the store whole
        return
    from genofit.genotypes.store import create  # zarr is slow to import
    from genofit.study.wanted import wanted_part

    store_path = Path(job.plan.store)
    cohort = survey_cohort(job.plan.outline, "genotypes", job.draft)
    identity = identify(cohort)
    if not is_started(store_path):
        to_store = cohort
        if job.plan.store_is_selected:
            part = wanted_part(job.plan.config, cohort.variants, cohort.samples)
            to_store = SelectedCohort(cohort, part)
        layout = Layout.for_shape(len(to_store.variants), len(to_store.samples))
        create.init_store(store_path, to_store, identity, layout)
    store = open_store(store_path)
    check_identity(store, store.filled_from(cohort), identity)  # another analysis may have made it


def convert_partition(job: Job) -> None:
    """Write this job's share of the store's shards, unless the plan found the store whole."""
    if not job.plan.converts:
        return
    store = open_store(Path(job.plan.store))
    cohort = store.filled_from(reopen_cohort(job.plan.outline, job.plan.folder("init_store")))
    stretches = job.share(cohort.stretches(store.layout.shard_variants))
    convert_stretch = partial(convert.convert_stretch, store, cohort)
    for_each(convert_stretch, stretches, job.threads, "Converting shards")


def finalise_store(job: Job) -> None:
    """Check that the store has every shard, and mark it as whole."""
    convert.finalise_store(Store(Path(job.plan.store)))
