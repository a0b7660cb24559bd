"""Step: write each table of weights as a scoring file in the PGS Catalog's format."""

from genofit.errors import UserError
from genofit.models.registry import BETTER_THAN_CHUNKS
from genofit.scoring.pgs_catalog import ScoreLabels, write_scoring_file
from genofit.steps.job import Job
from genofit.steps.plan import Model, Scorer


def pgs_catalog(job: Job) -> None:
    """Write pgs_catalog/MODEL/TRAIT.txt.gz for each model or GWAS, and each of its traits."""
    plan = job.plan
    models: list[Model | Scorer] = [*plan.weighted_models, *plan.gwas]
    if not models:
        raise UserError(
            "There is nothing to write under pgs_catalog/, as this run fits no model with weights."
            f"\nName `genotypes`, and a model such as `{BETTER_THAN_CHUNKS}` under `models`."
        )
    build = plan.config["genotype_options"]["build"]
    for model in models:
        files = zip(plan.trait_tables(model, "weights"), plan.scoring_files(model), strict=True)
        for (trait, trait_stem), (table, file) in zip(model.traits.items(), files, strict=True):
            labels = ScoreLabels(f"{model.stem}_{trait_stem}", model.name, trait, build)
            write_scoring_file(table, file, labels)
