"""Which store a run uses: a whole one, or one of only the genotypes that it selects."""

import glob
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genofit.config.settings import Config
from genofit.errors import ConfigError, UserError
from genofit.files import digest, file_digest
from genofit.genotypes.cohort import MAX_LOGIN_VARIANTS, Cohort
from genofit.genotypes.selected import Part
from genofit.genotypes.store.identity import identify
from genofit.genotypes.store.layout import BYTES_PER_GENOTYPE, is_finalised, is_started
from genofit.genotypes.store.reader import Store
from genofit.genotypes.store.selected import SelectedStore
from genofit.steps.planning.kept_variants import KeptVariants
from genofit.study.components import MAX_VARIANTS as MAX_COMPONENT_VARIANTS
from genofit.study.wanted import wanted_part, with_components

# `convert: auto` selects if that saves over this share of a store of at least this size.
LEAST_SAVED_SHARE = 0.5
LEAST_WHOLE_BYTES = 1e9
SELECTED_MARK = ".selected-"
# The settings that decide which part is wanted, by section. Some name files.
SELECTING_SETTINGS = {
    "variants": ("chromosomes", "regions", "exclude_regions", "extract", "exclude", "first"),
    "samples": ("keep", "remove", "first"),
}
LISTS = ("extract", "exclude", "keep", "remove")


@dataclass(frozen=True)
class StoreChoice:
    """A run's store, and how much it holds or is expected to."""

    path: Path
    n_variants: int
    n_samples: int
    is_selected: bool = False
    id_lists: Sequence[Path] = ()  # the files of IDs that decide what a selected store holds
    narrower: Path | None = None  # an earlier store of the same files, which lacks what is wanted


def choose_store(
    config: Config, cohort: Cohort, kept: KeptVariants, samples: np.ndarray
) -> StoreChoice:
    """Return the store of a run that keeps these variants, and these samples, given by index."""
    whole = StoreChoice(_whole_path(config, cohort), *cohort.shape)
    setting = config["genotype_options"]["convert"]
    if is_started(whole.path):
        _refuse_selected(whole.path)
    if setting == "all" or is_finalised(whole.path):
        return whole

    wanted = None
    n_variants = len(kept.indices)
    if kept.are_known:
        wanted = Part(with_components(config, cohort.variants, kept.indices), samples)
        n_variants = len(wanted.variants)
    elif config["covariates"]["pcs"]:
        n_variants = min(n_variants + MAX_COMPONENT_VARIANTS, whole.n_variants)
    may_select = setting == "selected" or _is_worth_selecting(
        config, cohort, kept, whole, n_selected=n_variants * len(samples)
    )
    earlier_stores = _selected_stores(whole.path)
    if not (may_select or earlier_stores):
        return whole

    identity = identify(cohort)
    name = f"{whole.path.stem}{SELECTED_MARK}{digest(identity, _selection_key(config))}.zarr"
    path = whole.path.with_name(name)
    id_lists = _id_lists(config)

    narrower = None
    for store in earlier_stores:
        if store.origin["filesets"] != identity:
            continue
        if store.path == path or _covers(store, wanted, config):
            return StoreChoice(store.path, *store.shape, is_selected=True, id_lists=id_lists)
        narrower = store.path
    if may_select:
        return StoreChoice(
            path, n_variants, len(samples), is_selected=True, id_lists=id_lists, narrower=narrower
        )
    return whole


def _whole_path(config: Config, cohort: Cohort) -> Path:
    """Return `store` if it is set, `genotypes` if that is a store, or else a path in `output`."""
    if config["store"]:
        return Path(config["store"])
    if len(cohort.sources) == 1 and isinstance(cohort.sources[0], Store):
        return cohort.sources[0].path
    return Path(config["output"], "genotypes.zarr")


def _refuse_selected(path: Path) -> None:
    """Refuse a store of selected genotypes where a whole one is expected."""
    if Store(path).is_selected:
        raise ConfigError(
            "store",
            f"{path} holds only some of its source's genotypes.\nTo share it, name it without "
            f'"{SELECTED_MARK}" and the code after that, and set '
            "`genotype_options.convert: selected`.",
        )


def _selection_key(config: Config) -> list[object]:
    """Return all that decides the wanted part, with each list of IDs known by its content."""
    key: list[object] = [bool(config["covariates"]["pcs"]), config["genotype_options"]["species"]]
    for section, names in SELECTING_SETTINGS.items():
        for name in names:
            value = config[section][name]
            key.append(file_digest(Path(value)) if value and name in LISTS else value)
    return key


def _id_lists(config: Config) -> list[Path]:
    """Return the files of IDs that decide which part of the genotypes is wanted."""
    return [
        Path(config[section][name])
        for section, names in SELECTING_SETTINGS.items()
        for name in names
        if name in LISTS and config[section][name]
    ]


def _selected_stores(whole_path: Path) -> list[SelectedStore]:
    """Return the stores of selected genotypes that lie beside the path of the whole one."""
    paths = whole_path.parent.glob(f"{glob.escape(whole_path.stem)}{SELECTED_MARK}*")
    return [SelectedStore(path) for path in sorted(paths) if is_started(path)]


def _covers(store: SelectedStore, wanted: Part | None, config: Config) -> bool:
    """Return whether a finished store has all that is wanted.

    Where the source's labels are slow to read, the store's own copy of them tells what that is.
    """
    if not is_finalised(store.path):
        return False
    if wanted is None:
        if sum(store.origin["lengths"]) > MAX_LOGIN_VARIANTS:
            return False
        try:
            wanted = wanted_part(config, store.read_variants(), store.read_samples())
        except UserError:  # the job that selects says so, naming the source
            return False
    return store.part.covers(wanted)


def _is_worth_selecting(
    config: Config, cohort: Cohort, kept: KeptVariants, whole: StoreChoice, n_selected: int
) -> bool:
    """Return whether `convert: auto` stores only the selection, of so many genotypes."""
    if config["genotype_options"]["convert"] != "auto" or config["store"]:
        return False
    n_genotypes = math.prod(cohort.shape)
    if is_started(whole.path) or n_genotypes * BYTES_PER_GENOTYPE[cohort.holds] < LEAST_WHOLE_BYTES:
        return False
    if not kept.are_known and (config["variants"]["regions"] or config["variants"]["chromosomes"]):
        return True  # their size is unknown, but they are seldom most of a file
    return n_selected < (1 - LEAST_SAVED_SHARE) * n_genotypes
