"""From a checked config to the plan: the run's models and cohorts, then each step's stages."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from genofit.cluster.resources import Machine
from genofit.config.input_files import mark_input_files, read_config_schema
from genofit.config.settings import model_scores_cohort
from genofit.genotypes.cohort import Cohort
from genofit.models.checks import CheckedModel
from genofit.models.chunked.method import ChunkMethod
from genofit.models.method import GenomeMethod
from genofit.outputs import WEIGHTS
from genofit.steps.declared import STEPS
from genofit.steps.plan import (
    REPEAT_MARK,
    Model,
    Plan,
    Scorer,
    Stage,
    Target,
    stage_folder,
    stage_name,
)
from genofit.steps.planning.checked import Checked, Training
from genofit.steps.planning.conversion import Conversion, plan_conversion, post_request
from genofit.steps.planning.fit_sizing import ChunkFitSizer, GenomeFitSizer
from genofit.steps.planning.names import literal_path, request_file, stems
from genofit.steps.planning.sizing import Sizer
from genofit.steps.planning.slurm import Slurm
from genofit.steps.planning.stages import FileDigests, earlier_run_in, input_paths_in, with_digests
from genofit.steps.planning.store_choice import StoreChoice
from genofit.steps.step import Step

DEFAULT_PLOIDY = 2  # of a run that has no training cohort


def make_plan(
    config: dict[str, Any], files: Sequence[Path], checked: Checked, slurm: Slurm, cores: int
) -> Plan:
    """Return the plan of a run, and post the request that tells its rules whether to convert.

    `files` are the config's files, and `cores` those of a local run.
    """
    machine = Machine(cores, slurm.site, config["cluster"]["max_memory_mb"])
    planner = Planner(config, checked, machine)
    trains = checked.training is not None
    cohort = checked.cohort
    if cohort:
        post_request(request_file(planner.output), planner.conversion.request)
    for step in STEPS.values():
        if trains or not step.needs_training or (cohort and step.gives_linkage):
            step.plan(planner)

    return Plan(
        config=config,
        config_files=[str(file) for file in files],
        output=planner.output,
        store=str(planner.store.path) if cohort else "",
        converts=cohort is not None and planner.conversion.is_needed,
        outline=cohort.outline if cohort else {},
        ploidy=cohort.ploidy if cohort else DEFAULT_PLOIDY,
        samples_file=str(cohort.samples.path) if cohort else "",
        models=planner.models,
        repeats=planner.repeats,
        scorers=planner.scorers,
        targets=planner.targets,
        figures=planner.figures,
        stages=planner.stages,
        warnings=checked.warnings,
        machine=machine,
        site_resources=slurm.resources,
        sbatch_extra=slurm.extra,
        lower_is_better=checked.lower_is_better,
        has_hybrids=checked.has_hybrids,
        reference=checked.reference.cohort.outline if checked.reference else {},
        store_is_selected=cohort is not None and planner.store.is_selected,
    )


@dataclass(frozen=True)
class PlannedModel:
    """One model on one set of folds, with what is needed to plan its stages."""

    model: Model
    checked: CheckedModel
    sizer: Sizer  # of its fit


class Planner:
    """What the steps' declarations need to know of a run, and the stages that they have added."""

    def __init__(self, config: dict[str, Any], checked: Checked, machine: Machine) -> None:
        self.config = config
        # The same, with `InputFile`s in place of the paths of tables. Take a stage's settings
        # from here, so that a table counts by its content.
        self.settings: dict[str, Any] = mark_input_files(config, read_config_schema())
        # It changes only ranks, so the stages that write those take it from `checked`.
        del self.settings["phenotypes"]["lower_is_better"]
        self.checked = checked
        self.shape = checked.shape
        self.machine = machine
        self.output = literal_path(config["output"], is_output=True)
        self.digests = FileDigests()
        self.stages: dict[str, Stage] = {}  # by `stage_name`, in the order of their adding

    def add_stage(
        self,
        step: Step,
        *,
        sizer: Sizer,
        stem: str = "",
        after: Iterable[Stage] = (),
        settings: Mapping[str, Any] | None = None,
        files: Mapping[str, str] | None = None,
    ) -> None:
        """Add a stage of `step` to the plan, for the model or cohort `stem` if it has one.

        The stage runs again after a change in its step's version, in a stage that it comes `after`,
        in its `settings`, or in the content of an `InputFile` among those.

        `files` has the stamp of each further file that its jobs read. The jobs refuse a file that
        changes during the run, but those stamps are no part of the stage's key.
        """
        settings = dict(settings or {})
        table_paths = [path for path in input_paths_in(settings) if Path(path).is_file()]
        table_digests = {path: self.digests.of(Path(path)) for path in table_paths}
        params = with_digests(settings, table_digests)
        params["version"] = step.version
        params["after"] = [stage.key for stage in after]

        earlier = earlier_run_in(self.output / stage_folder(step.name, stem, params))
        sized = sizer.size(self.machine, step.name, earlier)
        self.stages[stage_name(step.name, stem)] = Stage(
            step=step.name,
            stem=stem,
            params=params,
            files=dict(files or {}) | table_digests,
            jobs=sized.jobs,
            links=sized.links,
            memory_is_guessed=sized.memory_is_guessed,
        )

    def stage(self, step_name: str, stem: str = "") -> Stage:
        """Return a stage that has been added."""
        return self.stages[stage_name(step_name, stem)]

    def gwas_stages(self, scorer_stems: Iterable[str]) -> list[Stage]:
        """Return the stage that writes the weights of each of these scorers that is a GWAS."""
        return [
            self.stage("write_gwas", stem) for stem in scorer_stems if self.scorers[stem].is_gwas
        ]

    def sections(self, *names: str) -> dict[str, Any]:
        """Return these top-level keys of the config with their values, as a stage's settings."""
        return {name: self.settings[name] for name in names}

    @property
    def training(self) -> Training:
        """The checked training data. Only a step with `needs_training` may ask for it."""
        assert self.checked.training is not None, "a run that only scores has no training data"
        return self.checked.training

    @property
    def cohort(self) -> Cohort:
        """The run's own genotypes, which a run that only scores does not have."""
        assert self.checked.cohort is not None, "a run that only scores has no genotypes"
        return self.checked.cohort

    @property
    def store(self) -> StoreChoice:
        """The store of the run's own genotypes."""
        assert self.checked.store is not None, "a run that only scores has no store"
        return self.checked.store

    @cached_property
    def conversion(self) -> Conversion:
        """What is left to do before the store holds the training genotypes."""
        return plan_conversion(self.store.path, self.cohort)

    @cached_property
    def planned_models(self) -> list[PlannedModel]:
        """Each model that the run fits, once for every repeat of the folds."""
        if self.checked.training is None:
            return []
        planned_models = []
        for checked_model in self.training.models:
            first = self._plan_model(checked_model)
            planned_models.append(first)
            for repeat in range(1, self.config["validation"]["repeats"]):
                stem = f"{first.model.stem}{REPEAT_MARK}{repeat + 1}"
                repeated_model = replace(first.model, stem=stem, repeat=repeat)
                planned_models.append(replace(first, model=repeated_model))
        return planned_models

    def _plan_model(self, checked_model: CheckedModel) -> PlannedModel:
        """Return one model on the first set of folds, with tiles that suit the machine."""
        method = checked_model.method
        abilities = checked_model.abilities
        sizer: ChunkFitSizer | GenomeFitSizer
        if isinstance(method, ChunkMethod):
            fit_step = "fit_chunks"
            scheduler = self.config["dask"]["scheduler"]
            sizer = ChunkFitSizer.of(self.machine, checked_model.shape, method, scheduler)
        else:
            fit_step = "fit_genome"
            sizer = GenomeFitSizer.of(self.machine, checked_model.shape, cast(GenomeMethod, method))
        model = Model(
            name=method.name,
            stem=self._model_stems[method.name],
            traits={name: self._trait_stems[name] for name in checked_model.traits},
            fit_step=fit_step,
            predicts=abilities.predicts,
            has_weights=abilities.has_weights,
            uses_dask=method.uses_dask,
            knows_its_memory=method.knows_its_memory,
            tile_samples=sizer.tiling.samples,
            trait_batch=sizer.tiling.traits,
            is_saved=abilities.has_weights or abilities.saved,
            uses_kinship=method.uses_kinship,
            scores=method.settings["scores"],
        )
        return PlannedModel(model, checked_model, sizer)

    @cached_property
    def models(self) -> dict[str, Model]:
        """The models on the first set of folds, by stem."""
        models = [planned.model for planned in self.planned_models]
        return {model.stem: model for model in models if model.repeat == 0}

    @cached_property
    def repeats(self) -> dict[str, Model]:
        """The models on each further set of folds, by stem."""
        models = [planned.model for planned in self.planned_models]
        return {model.stem: model for model in models if model.repeat > 0}

    @cached_property
    def scorers(self) -> dict[str, Scorer]:
        """The models that can score a cohort, by stem: those the run saves, then the `trained`."""
        scorers = {}
        for stem, model in self.models.items():
            if model.is_saved:
                path = Path(self.output, "models", stem)
                scorers[stem] = Scorer(model.name, stem, model.traits, str(path))
        for name, saved in self.checked.trained.items():
            stem = self._model_stems[name]
            trait_stems = stems(trait.name for trait in saved.traits)
            path = saved.path
            if saved.is_gwas:
                [trait_stem] = trait_stems.values()
                path = Path(self.output, WEIGHTS.path.format(model=stem, trait=trait_stem))
            scorers[stem] = Scorer(
                name, stem, trait_stems, str(path), is_bare=saved.is_bare, is_gwas=saved.is_gwas
            )
        return scorers

    @cached_property
    def targets(self) -> dict[str, Target]:
        """The cohorts to score, by stem."""
        targets = {}
        for name, stem in stems(self.config["predict"]).items():
            cohort = self.checked.targets[name]
            scorer_stems = [
                scorer.stem
                for scorer in self.scorers.values()
                if model_scores_cohort(self.config, name, scorer.name)
            ]
            is_training = bool(self.config["predict"][name].get("is_training"))
            targets[stem] = Target(
                name, stem, cohort.outline, cohort.ploidy, scorer_stems, is_training
            )
        return targets

    @property
    def figures(self) -> dict[str, str]:
        """The stem of each trait that gets figures: those fitted, and those a cohort observes."""
        names: list[str] = []
        for model in self.models.values():
            names.extend(model.traits)
        names.extend(self.checked.evaluated_traits)
        return {name: self._trait_stems[name] for name in names}

    @cached_property
    def _trait_stems(self) -> dict[str, str]:
        """The stem of every trait of the study and of the scored cohorts, by name."""
        names = []
        if self.checked.training is not None:
            names = [trait.name for trait in self.training.design.traits]
        return stems([*names, *self.checked.evaluated_traits])

    @cached_property
    def _model_stems(self) -> dict[str, str]:
        """The stem of every entry under `models` and `trained`, by name."""
        return stems([*self.config["models"], *self.config["trained"]])
