"""The part of a cohort that a run can ever read, as far as its labels tell."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from genofit.genotypes.selected import Part
from genofit.genotypes.variants import Variants
from genofit.notices import collecting
from genofit.study.components import component_candidates
from genofit.study.filters import barred_variants, filter_variants
from genofit.study.ungenotyped import filter_genotyped
from genofit.tables.samples import Samples


def wanted_part(config: Mapping[str, Any], variants: Variants, samples: Samples) -> Part:
    """Return what the filters on IDs and positions keep, and what principal components use."""
    with collecting():  # the step that selects gives the filters' warnings
        kept = filter_variants(config["variants"], variants).kept
        return Part(with_components(config, variants, kept), filter_genotyped(config, samples).kept)


def with_components(config: Mapping[str, Any], variants: Variants, kept: np.ndarray) -> np.ndarray:
    """Return the kept variants, given by index, with any that principal components will use."""
    if not config["covariates"]["pcs"]:
        return kept
    with collecting():
        is_barred = barred_variants(config["variants"], variants)
    named = variants.named_for(config["genotype_options"]["species"])
    return np.union1d(kept, component_candidates(named, is_barred))
