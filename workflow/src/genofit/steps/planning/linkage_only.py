"""A run whose own genotypes have no trait, and only give the linkage for a GWAS."""

from typing import Any

from genofit.config.settings import Config
from genofit.costs import Shape
from genofit.genotypes.cohort import Cohort
from genofit.models.registry import DEFAULT_MODEL
from genofit.tables.columns import label

NO_PHENOTYPE = (None, "-9", "0")  # as a .fam or a .psam writes it


def asks_for_training(config: Config, cohort: Cohort) -> bool:
    """Return whether there is a trait to fit, or any key that would be ignored without one."""
    training_settings = (
        config["phenotypes"]["file"],
        config["phenotypes"]["traits"],
        config["covariates"]["file"],
        config["covariates"]["pcs"],
    )
    if any(training_settings) or list(config["models"]) != [DEFAULT_MODEL]:
        return True
    phenotype = cohort.samples.phenotype
    return phenotype is not None and any(label(text) not in NO_PHENOTYPE for text in set(phenotype))


def drop_training(config: dict[str, Any]) -> None:
    """Take from the config its default model, and the evaluation of scores in its own samples."""
    config["models"] = {}
    config["predict"] = {
        name: settings
        for name, settings in config["predict"].items()
        if not settings.get("is_training")
    }


def shape_without_traits(cohort: Cohort | None, n_samples: int = 0, n_variants: int = 0) -> Shape:
    """Return the shape of a run that trains nothing, and keeps so much of any cohort of its own."""
    all_variants, all_samples = cohort.shape if cohort else (0, 0)
    return Shape(
        all_samples=all_samples,
        all_variants=all_variants,
        samples=n_samples,
        variants=n_variants,
        chunks=0,
        chunk_variants=0,
        folds=0,
        traits=0,
        columns=1,
        dosages=cohort is not None and cohort.holds == "dosages",
    )
