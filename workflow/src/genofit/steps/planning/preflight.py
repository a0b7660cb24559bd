"""Reading and checking everything but the genotypes, so that no fault waits for a cluster job."""

import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from genofit.config.settings import Config
from genofit.costs import Shape
from genofit.errors import ConfigError
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.formats import open_cohort
from genofit.genotypes.store.identity import check_vacant
from genofit.models.checks import (
    check_models,
    check_prevalences,
    refuse_unable_models,
    study_shape,
)
from genofit.notices import SampleIds, warn
from genofit.scoring.trained import Trained
from genofit.steps.messages import collected_warnings
from genofit.steps.planning.checked import Checked, OwnGenotypes, Training
from genofit.steps.planning.directions import lower_is_better_traits
from genofit.steps.planning.kept_variants import KeptVariants, kept_variants
from genofit.steps.planning.linkage_only import (
    asks_for_training,
    drop_training,
    shape_without_traits,
)
from genofit.steps.planning.store_choice import StoreChoice, choose_store
from genofit.steps.planning.table_columns import table_columns
from genofit.steps.planning.targets import check_external, check_target, check_trained, id_words
from genofit.study.design import read_design
from genofit.study.ungenotyped import filter_genotyped
from genofit.tables.columns import number
from genofit.tables.pedigree import read_pedigree
from genofit.wording import quote

if TYPE_CHECKING:
    from genofit.scoring.gwas.file import GwasFile

FORMULA_STARTS = ("=", "+", "-", "@")


def check_inputs(config: dict[str, Any]) -> Checked:
    """Read every table, model and list of labels that the config names, and refuse any fault."""
    _check_output(config)
    gwas_files = _find_gwas(config)
    own = _check_own_genotypes(config, has_gwas=bool(gwas_files)) if config["genotypes"] else None
    training = own if isinstance(own, Training) else None
    trained = {
        name: _check_entry(name, config, gwas_files.get(name), own) for name in config["trained"]
    }
    if config["pedigree"] and not training:
        _check_pedigree_of_scoring(config, trained)
    if config["phenotypes"]["parents"] or any(model.hybrids for model in trained.values()):
        from genofit.steps.planning.hybrids import refuse_mixed_models

        refuse_mixed_models(config, training, trained)
    if training and any(model["scores"] for model in config["models"].values()):
        from genofit.steps.planning.scores import check_scores

        training = check_scores(config, training, trained)
    targets = {name: check_target(name, config, training, trained) for name in config["predict"]}
    evaluated_traits = []
    for name, cohort in targets.items():
        evaluated_traits += check_external(config, name, cohort, training, trained)
    reference = None
    if config["ancestry"]["reference"]:
        from genofit.steps.planning.reference import check_reference

        reference = check_reference(config, training, trained, targets)
    _warn_of_formulas(config, training, targets)
    shape = own.shape if own else shape_without_traits(cohort=None)
    if not training:
        shape = replace(shape, traits=len(evaluated_traits))
    lower_is_better = lower_is_better_traits(config, training, trained)
    checked = Checked(
        training=training,
        trained=trained,
        targets=targets,
        evaluated_traits=evaluated_traits,
        shape=shape,
        warnings=[],
        lower_is_better=lower_is_better,
        reference=reference,
        cohort=own.cohort if own else None,
        store=own.store if own else None,
    )
    if config["breeding"]["index"]:
        from genofit.steps.planning.breeding import check_breeding

        checked = replace(checked, breeding=check_breeding(config, checked))
    return replace(checked, warnings=list(collected_warnings))


def _check_output(config: Config) -> None:
    """Refuse an output folder that cannot be written, or whose training run would be replaced."""
    _check_writable(config["output"], "output")
    if not config["genotypes"] and Path(config["output"], "selection").exists():
        raise ConfigError(
            "output",
            f"{config['output']} holds a training run, whose tables and report this run would "
            "replace.\nScore into another folder, such as `output: scored`.",
        )


def _check_pedigree_of_scoring(config: Config, trained: Mapping[str, Trained]) -> None:
    """Read the pedigree of a run that only scores, and warn if no model of it is single-step."""
    read_pedigree(Path(config["pedigree"]))
    if not any(model.single_step for model in trained.values()):
        warn(
            "unused_pedigree",
            "No `trained` model was fitted with a pedigree, so `pedigree` changes no score. For "
            "single-step values, train a model with it.",
        )


def _find_gwas(config: Config) -> dict[str, "GwasFile"]:
    """Return the entries of `trained` that hold summary statistics, which need `genotypes`."""
    if not config["trained"]:
        return {}
    from genofit.scoring.gwas.entry import open_gwas

    opened = {name: open_gwas(name, settings) for name, settings in config["trained"].items()}
    files = {name: file for name, file in opened.items() if file}
    if files and not config["genotypes"]:
        raise ConfigError(
            "genotypes",
            f"is required, as `trained.{next(iter(files))}` holds summary statistics, whose fit "
            "takes its linkage from these.\nName the genotypes of 1,000 or more samples of the "
            "GWAS's ancestry. They need no phenotypes.",
        )
    return files


def _check_entry(
    name: str, config: Config, gwas_file: "GwasFile | None", own: OwnGenotypes | None
) -> Trained:
    """Return one entry of `trained`, checked. `gwas_file` is its file, if it is a GWAS."""
    if gwas_file is None or own is None:
        return check_trained(name, config)
    from genofit.scoring.gwas.entry import check_gwas

    return check_gwas(gwas_file, config["trained"][name]["trait"], own.cohort, own.variants)


def _check_own_genotypes(config: dict[str, Any], has_gwas: bool) -> OwnGenotypes:
    """Open the run's own cohort, and check all that trains on it.

    If it only gives a GWAS its linkage, the config loses what would need a trait.
    """
    refuse_unable_models(config)
    cohort = open_cohort(
        config["genotypes"],
        "genotypes",
        config["genotype_options"],
        id_words(config["phenotypes"]["file"]),
        may_estimate=True,
        tables=table_columns(config),
    )
    if cohort.ploidy > 2 and config["variants"]["min_hwe_p"]:
        raise ConfigError("variants.min_hwe_p", "this test is for diploids.\nRemove it.")
    selected = filter_genotyped(config, cohort.samples).kept
    kept = kept_variants(config, cohort)
    store = choose_store(config, cohort, kept, selected)
    if has_gwas and not asks_for_training(config, cohort):
        drop_training(config)
        shape = shape_without_traits(cohort, len(selected), len(kept.indices))
        return OwnGenotypes(cohort, kept.indices, _in_store(shape, store), store)
    return _check_training(config, cohort, selected, kept, store)


def _check_training(
    config: Config, cohort: Cohort, selected: np.ndarray, kept: KeptVariants, store: StoreChoice
) -> Training:
    """Build the study of these samples and variants, and let each model accept or refuse it."""
    design = read_design(config, cohort.samples, selected)
    check_prevalences(config, design.traits)
    shape = study_shape(
        config,
        design,
        kept.chunk_sizes,
        all_variants=cohort.shape[0],
        all_samples=len(cohort.samples),
        has_dosages=cohort.holds == "dosages",
    )
    shape = _in_store(shape, store)
    return Training(cohort, kept.indices, shape, store, design, check_models(config, design, shape))


def _in_store(shape: Shape, store: StoreChoice) -> Shape:
    """Return the shape with the size of its store, if that holds only the selected genotypes."""
    if not store.is_selected:
        return shape
    return replace(
        shape, selected_store_variants=store.n_variants, selected_store_samples=store.n_samples
    )


def _warn_of_formulas(
    config: Config, training: Training | None, targets: Mapping[str, Cohort]
) -> None:
    """Warn of the first name or ID that a spreadsheet would take for a formula."""
    names = [*config["models"], *config["trained"], *targets]
    cohorts = list(targets.values())
    if training:
        names += [trait.name for trait in training.design.traits]
        cohorts.append(training.cohort)
    ids = chain.from_iterable(chain(cohort.samples.iid, cohort.samples.fid) for cohort in cohorts)
    if training:  # its tables may also name individuals that have no genotypes
        design = training.design
        pedigree_only = design.pedigree.listed_names if design.pedigree else ()
        ids = chain(ids, design.names.iid[design.study.individuals.n_genotyped :], pedigree_only)
    example: str | SampleIds
    if name := next(filter(_looks_like_formula, names), None):
        example = quote(name)
    elif sample_id := next(filter(_looks_like_formula, ids), None):
        example = SampleIds([sample_id])
    else:
        return
    warn(
        "names_like_formulas",
        "Names such as ",
        example,
        " begin as a formula does. The tables keep them as they are, so import those into a "
        "spreadsheet as text. ranking.xlsx holds them as text.",
    )


def _looks_like_formula(text: str) -> bool:
    """Return whether the text begins as a spreadsheet's formula does, and is not just a number."""
    return len(text) > 1 and text.startswith(FORMULA_STARTS) and number(text) is None


def _check_writable(folder: str, key: str) -> None:
    """Refuse a folder that could not be made or written, judging by its nearest existing parent."""
    path = Path(folder).absolute()
    nearest = next(candidate for candidate in (path, *path.parents) if os.path.lexists(candidate))
    if not nearest.is_dir():
        raise ConfigError(key, f"{nearest} is not a folder.\nChoose another path.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise ConfigError(key, f"you may not write in {nearest}.\nChoose another folder.")


def check_new_store(path: Path) -> None:
    """Refuse a path for a new store that cannot be written, or that holds something else."""
    _check_writable(str(path), "store")
    check_vacant(path)
