"""Step: join the pedigree's relationships with the genomic ones, and check the recorded parents."""

from pathlib import Path

import numpy as np

from genofit.genotypes.store.selected import open_store
from genofit.models.kinship import load_kinship
from genofit.models.pedigree.single_step import SingleStep
from genofit.outputs import PARENTAGE
from genofit.steps.job import Job
from genofit.study.parentage import Contradiction, check_parentage


def relate_pedigree(job: Job) -> None:
    """Save the single-step relationships, and write selection/parentage.tsv."""
    plan = job.plan
    selection = job.selection()
    genotypes = selection.genotypes
    pedigree = selection.pedigree
    assert pedigree is not None, "this step is planned only with a pedigree"

    is_autosomal = _autosomal_variants(selection.store, plan.config["genotype_options"]["species"])
    contradictions = check_parentage(genotypes, is_autosomal[genotypes.variants], pedigree)
    _write_parentage(plan.path(PARENTAGE.path), contradictions, pedigree.member_iids)

    kinship = load_kinship(plan.folders("relate_samples"), genotypes.n_variants)
    SingleStep.of(pedigree, kinship).save(job.draft)


def _autosomal_variants(store: Path, species: str | None) -> np.ndarray:
    """Return a mask of the store's variants that are on no sex chromosome or organelle."""
    return open_store(store).read_variants().named_for(species).autosomal


def _write_parentage(path: Path, contradictions: list[Contradiction], iids: np.ndarray) -> None:
    """Write a row for each contradiction. `iids` names the study's individuals."""
    rows = []
    for contradiction in contradictions:
        parent, *other_parents = iids[list(contradiction.parents)]
        row = {
            "IID": iids[contradiction.offspring],
            "parent": parent,
            "other_parent": other_parents[0] if other_parents else None,
            "n_variants": contradiction.n_compared,
            "conflict_share": contradiction.n_conflicts / contradiction.n_compared,
        }
        rows.append(row)
    PARENTAGE.write_rows(path, rows)
