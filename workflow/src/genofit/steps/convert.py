"""Steps: from the beds to the store."""

from functools import partial
from pathlib import Path

from genofit.genotypes.cohort import Fileset, read_cohort
from genofit.genotypes.plink.bed import Beds
from genofit.genotypes.store import convert
from genofit.genotypes.store.identity import check_identity, identify
from genofit.genotypes.store.layout import Layout
from genofit.genotypes.store.reader import Store
from genofit.steps.job import Job, for_each
from genofit.steps.plan import Plan


def init_store(job: Job) -> None:
    from genofit.genotypes.store import create  # zarr is slow to import

    cohort, path = read_cohort(job.plan.config["genotypes"]), Path(job.plan.store)
    identity = identify(cohort.filesets)
    layout = Layout.for_shape(len(cohort.variants), len(cohort.samples))
    create.init_store(path, cohort, identity, layout)
    check_identity(Store(path), cohort.filesets, identity)  # another analysis may have made it


def convert_partition(job: Job) -> None:
    store = Store(Path(job.plan.store))
    shards = job.share(range(store.layout.n_shards))
    work = partial(convert.convert_shard, store, _beds(job.plan))
    for_each(work, shards, job.threads, "Converting shards")


def finalise_store(job: Job) -> None:
    convert.finalise_store(Store(Path(job.plan.store)))


def _beds(plan: Plan) -> Beds:
    """Only filesets that differ in their sample order need their .fam and .bim read again."""
    if any(fileset["reordered"] for fileset in plan.filesets):
        return Beds(tuple(read_cohort(plan.config["genotypes"]).filesets), plan.n_samples)
    filesets = (
        Fileset(Path(each["bed"]), Path(each["bim"]), Path(each["fam"]), each["n_variants"], None)
        for each in plan.filesets
    )
    return Beds(tuple(filesets), plan.n_samples)
