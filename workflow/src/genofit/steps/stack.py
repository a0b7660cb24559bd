"""Step: combine one model's chunks, for a batch of traits."""

import numpy as np

from genofit.errors import ConfigError
from genofit.models.chunked.assemble import assemble
from genofit.models.chunked.chunk_file import TraitFits
from genofit.steps.job import Job, for_each
from genofit.steps.results import save_result


def stack_chunks(job: Job) -> None:
    plan, model, selection = job.plan, job.model, job.selection()
    chunks = selection.facts["chunks"]
    paths = [plan.chunk_file(model, chunk["chunk"]) for chunk in chunks]
    chromosomes: dict[str, list[int]] = {}
    for place, chunk in enumerate(chunks):
        chromosomes.setdefault(chunk["chrom"], []).append(place)

    def stack(name: str) -> None:
        trait, groups = selection.trait(name), list(map(np.array, chromosomes.values()))
        fits = TraitFits(paths, name)
        found = assemble(selection.study, trait, fits, selection.chunk_variants, groups)
        if model.has_weights and found.prediction.weights is None:
            raise ConfigError(
                f"models.{model.name}",
                f'this estimator is linear on a trial fit, but not on every chunk of "{name}", '
                "so it has no weights.\nKeep to linear settings, or add `stack: false`.",
            )
        rows = [
            {"chrom": chrom, "n_variants": sum(chunks[i]["n_variants"] for i in places), **row}
            for (chrom, places), row in zip(chromosomes.items(), found.chromosomes, strict=True)
        ]
        save_result(
            plan,
            model,
            selection,
            trait,
            found.prediction,
            chromosomes=rows,
            drops=found.chunk_drops,
        )

    for_each(stack, job.share(model.traits), job.threads, "Stacking traits")
