"""A whole study in one process, on arrays: its filters, folds, fits and statistics.

It calls what the workflow's steps call, without Snakemake, a store or any output file. Tests and
simulations use it. It is not public.
"""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from genofit import outputs
from genofit.config.settings import load_config
from genofit.evaluation.comparison import HeldOutPairs, compare
from genofit.genotypes.arrays import ArrayStore
from genofit.genotypes.store.layout import TILE_SAMPLES
from genofit.genotypes.variants import VariantCollector, Variants
from genofit.home import SCHEMA
from genofit.models import kinship
from genofit.models.checks import (
    CheckedModel,
    check_models,
    check_prevalences,
    refuse_unable_models,
    study_shape,
    with_scores,
)
from genofit.models.fit import Fit
from genofit.models.method import Allowance, Method
from genofit.models.metrics import CROSS_VALIDATION
from genofit.models.registry import read_models
from genofit.models.results import TraitResult, evaluate_model
from genofit.models.scores.folding import fit_with_scores
from genofit.notices import Notice, collecting
from genofit.outputs import Row
from genofit.scoring.in_memory import TrainedEntries
from genofit.study.design import Design, read_design
from genofit.study.filters import barred_variants, filter_variants
from genofit.study.genotypes import Genotypes
from genofit.study.parentage import Contradiction, check_parentage
from genofit.study.pedigree import StudyPedigree
from genofit.study.relatives import warn_of_absorption
from genofit.study.selection import ChosenGenotypes, choose_genotypes
from genofit.study.study import Study
from genofit.study.trait import Trait
from genofit.study.ungenotyped import filter_genotyped
from genofit.tables.samples import Samples, named_samples
from genofit.tables.variant_labels import read_variant_labels
from genofit.tsv import cells, write_columns

if TYPE_CHECKING:  # it imports numba
    from genofit.models.pedigree.single_step import SingleStep

DIGITS_OF_A_DOUBLE = 17
VARIANT_SPACING = 1000


@dataclass(frozen=True)
class Columns:
    """A table held as arrays. It may stand in a config wherever a table's path does.

    The genotypes' rows go by the IIDs s0, s1 and so on, and their columns by the IDs v0, v1.
    """

    arrays: Mapping[str, Any]  # by heading

    @classmethod
    def of_samples(cls, sample: Sequence[int] | np.ndarray, **arrays: Any) -> "Columns":
        """Return a table with a row for each entry of `sample`, a row number of the genotypes."""
        return cls({"IID": [f"s{row}" for row in sample], **arrays})


@dataclass(frozen=True)
class StudyResults:
    """What a study gave."""

    genotypes: Genotypes  # the selected samples and kept variants
    study: Study
    # By model and trait: its result in each repeat of cross-validation.
    results: dict[tuple[str, str], list[TraitResult]]
    notices: list[Notice]
    fits: dict[tuple[str, str], list[list[Fit]]]  # as `results`, with a fit for each split
    design: Design  # which has the individuals' names, and any pedigree
    contradictions: list[Contradiction]  # of recorded parents, by the genotypes

    def result(self, model: str, trait: str) -> TraitResult:
        """Return one model's result for one trait, in the first repeat."""
        return self.results[model, trait][0]

    def rows(self, table: outputs.OutputTable) -> list[Row]:
        """Return the rows that the models give for an output table, such as the summary."""
        rows = []
        for (model, trait), repeats in self.results.items():
            rows_by_repeat = [result.tables.get(table.name, []) for result in repeats]
            for row in table.combine_repeats(rows_by_repeat):
                rows.append(table.with_all_columns({"model": model, "trait": trait} | row))
        return rows

    def comparisons(self, trait: str, split: str = CROSS_VALIDATION) -> list[Row]:
        """Return the rows of r2/comparisons.tsv for one trait and split."""
        pairs_by_repeat: dict[int, dict[str, HeldOutPairs]] = {}
        for (model, name), repeats in self.results.items():
            if name != trait:
                continue
            for repeat, result in enumerate(repeats):
                pairs_by_repeat.setdefault(repeat, {})[model] = result.metrics_of(split).pairs()
        rows_by_repeat = [
            list(compare(pairs, is_cross_validated=split == CROSS_VALIDATION))
            for pairs in pairs_by_repeat.values()
        ]
        return outputs.COMPARISONS.combine_repeats(rows_by_repeat)


def run_study(
    genotypes: np.ndarray, settings: Mapping[str, Any], chromosome: Sequence[Any] | None = None
) -> StudyResults:
    """Fit and evaluate every model of a config on these genotypes.

    `genotypes` is samples × variants, with NaN for a missing call. `settings` is a config without
    its `genotypes`, whose tables may be `Columns`. `chromosome` names each variant's.
    """
    with tempfile.TemporaryDirectory(prefix="genofit-") as name, collecting() as notices:
        folder = Path(name)
        config = _read_config(settings, folder)
        samples = named_samples(folder, [f"s{row}" for row in range(len(genotypes))])
        variants = _name_variants(folder, genotypes.shape[1], chromosome)
        store = ArrayStore.surveyed(genotypes, config["genotype_options"]["ploidy"])
        chosen = _choose(config, store, samples, variants)
        design = read_design(config, samples, chosen.genotypes.samples)
        models = _check(config, design, chosen.genotypes)
        contradictions = []
        if design.pedigree:
            is_autosomal = variants.autosomal[chosen.genotypes.variants]
            contradictions = check_parentage(chosen.genotypes, is_autosomal, design.pedigree)
        study = design.study
        if chosen.components:
            study = study.with_covariates(chosen.components.scores)
        warn_of_absorption(chosen.genotypes, study, design.encoding)
        results: dict[tuple[str, str], list[TraitResult]] = {}
        all_fits: dict[tuple[str, str], list[list[Fit]]] = {}
        kept = variants.take(chosen.genotypes.variants)
        entries = TrainedEntries(config, kept, chosen.genotypes, study, design.traits)
        for model in models:
            fitted = _fit_model(model, config, design, study, chosen.genotypes, folder, entries)
            for result, fits in fitted:
                key = (model.method.name, result.trait.name)
                results.setdefault(key, []).append(result)
                all_fits.setdefault(key, []).append(fits)
    return StudyResults(chosen.genotypes, study, results, notices, all_fits, design, contradictions)


def _read_config(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Return the checked config, with each table written into the folder.

    So the tables go through the same readers, and the same checks, as a user's do.
    """

    def with_paths(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: with_paths(item) for key, item in value.items()}
        if not isinstance(value, Columns):
            return value
        path = folder / f"table{id(value)}.tsv"  # a table that is named twice is one file
        texts = {
            heading: cells(np.asarray(array), digits=DIGITS_OF_A_DOUBLE)
            for heading, array in value.arrays.items()
        }
        write_columns(path, texts)
        return str(path)

    config = load_config({"genotypes": "arrays", **with_paths(settings)}, [], SCHEMA)
    config["models"] = read_models(config["models"])
    refuse_unable_models(config)
    return config


def _name_variants(folder: Path, count: int, chromosome: Sequence[Any] | None) -> Variants:
    """Return labels for the variants: evenly spaced, and all on one chromosome unless given."""
    collector = VariantCollector(folder)
    collector.add(
        ["1"] * count if chromosome is None else [str(name) for name in chromosome],
        [VARIANT_SPACING * (column + 1) for column in range(count)],
        [f"v{column}" for column in range(count)],
        ["A"] * count,
        ["G"] * count,
    )
    return collector.variants()


def _choose(
    config: Mapping[str, Any], store: ArrayStore, samples: Samples, variants: Variants
) -> ChosenGenotypes:
    """Apply every filter of the config, and find any principal components."""
    settings = config["variants"]
    groups = (
        read_variant_labels(Path(settings["groups"]), variants.id) if settings["groups"] else None
    )
    return choose_genotypes(
        config,
        store,
        variants,
        sample_sieve=filter_genotyped(config, samples),
        variant_sieve=filter_variants(settings, variants),
        group_of_variant=groups,
        is_barred=barred_variants(settings, variants),
    )


def _check(config: Mapping[str, Any], design: Design, genotypes: Genotypes) -> list[CheckedModel]:
    """Make the checks that the workflow makes before it fits anything, and return the models."""
    check_prevalences(config, design.traits)
    shape = study_shape(
        config,
        design,
        np.bincount(genotypes.chunks)[1:],
        all_variants=genotypes.store.layout.n_variants,
        all_samples=genotypes.store.layout.n_samples,
        has_dosages=not genotypes.has_calls,
    )
    return check_models(config, design, shape)


def _fit_model(
    model: CheckedModel,
    config: Mapping[str, Any],
    design: Design,
    study: Study,
    genotypes: Genotypes,
    folder: Path,
    entries: TrainedEntries,
) -> Iterator[tuple[TraitResult, list[Fit]]]:
    """Yield one model's result and fits for each of its traits, in each repeat in turn."""
    method = model.method
    if not model.abilities.predicts:
        raise ValueError(f"{method.key}: a study in one process cannot take `stack: false`.")
    load_single_step = (
        partial(_single_step, design.pedigree, genotypes) if design.pedigree else None
    )
    fit = method.fit
    if method.settings["scores"]:
        scores = entries.score_set(method.settings["scores"])
        with_scores(model, n_scores=len(scores.values))  # which refuses what it cannot take
        fit = partial(fit_with_scores, method, scores=scores)
    for all_traits in design.traits_by_repeat:
        by_name = {trait.name: trait for trait in all_traits}
        for batch in _batches(method, [by_name[name] for name in model.traits]):
            allowance = Allowance(
                folder=Path(tempfile.mkdtemp(dir=folder)),
                share=1,
                threads=1,
                tile_samples=TILE_SAMPLES,
                load_kinship=lambda: kinship.kinship_matrix(genotypes, threads=1),
                load_single_step=load_single_step,
            )
            fits_by_trait = list(fit(genotypes, study, batch, allowance))
            prevalences = config["phenotypes"]["prevalence"]
            results = evaluate_model(method, study, batch, fits_by_trait, prevalences)
            yield from zip(results, fits_by_trait, strict=True)


def _single_step(pedigree: StudyPedigree, genotypes: Genotypes) -> "SingleStep":
    """Return the single-step relationships of a study with this pedigree."""
    from genofit.models.pedigree.single_step import SingleStep

    return SingleStep.of(pedigree, kinship.kinship_matrix(genotypes, threads=1))


def _batches(method: Method, traits: list[Trait]) -> list[list[Trait]]:
    """Return the traits as one batch for a joint model, and otherwise one by one."""
    return [traits] if method.is_joint else [[trait] for trait in traits]
