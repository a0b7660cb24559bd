"""From a checked config to the plan."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from genofit.cluster.resources import Jobs, Machine
from genofit.config.settings import scores_it
from genofit.costs import Cost, Shape
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.store.layout import SHARD_VARIANTS, TILE_VARIANTS
from genofit.genotypes.store.reader import Store
from genofit.models import kinship
from genofit.models.chunked import cost as chunk_costs
from genofit.models.chunked.method import ChunkMethod
from genofit.models.method import GenomeMethod
from genofit.scoring.saved import SavedModel
from genofit.steps.plan import Model, Plan, Scorer, Stage, Target
from genofit.steps.planning import costs, sizing
from genofit.steps.planning.checked import Checked, CheckedModel, Training
from genofit.steps.planning.conversion import plan_conversion, post_request
from genofit.steps.planning.names import literal_path, request_file, stems
from genofit.steps.planning.slurm import Slurm
from genofit.steps.planning.stages import Sizer, Stages, content, stamps_of
from genofit.steps.stamps import time_stamp
from genofit.study.observed import report_columns

NO_JOBS = Jobs(0, 1, 0, 0, 0, 0, on_login_node=True)


def make_plan(
    config: dict[str, Any], files: Sequence[Path], checked: Checked, slurm: Slurm, cores: int
) -> Plan:
    training, shape = checked.training, checked.shape
    planner = Planner(config, Machine(cores, slurm.site, config["cluster"]["max_memory_mb"]))
    fitted = [trait for model in (training.models if training else ()) for trait in model.traits]
    read = [trait.name for trait in training.design.traits] if training else []
    trait_stems = stems([*read, *checked.judged])
    model_stems = stems([*config["models"], *config["trained"]])
    if training:
        store = _store_path(config, training.cohort)
        planner.add_study(training, planner.add_conversion(training, store))
        for model in training.models:
            traits = {name: trait_stems[name] for name in model.traits}
            planner.add_model(model, model_stems[model.method.name], traits)
    for name, saved in checked.trained.items():
        planner.add_trained(name, model_stems[name], saved)
    for name, stem in stems(config["predict"]).items():
        planner.add_target(name, stem, checked.targets[name], shape)
    planner.add_results(shape)
    return Plan(
        config=config,
        config_files=list(map(str, files)),
        output=planner.stages.output,
        store=str(store) if training else "",
        converts=planner.converts,
        outline=training.cohort.outline if training else {},
        ploidy=training.cohort.ploidy if training else 2,
        samples_file=str(training.cohort.samples.path) if training else "",
        models=planner.models,
        repeats=planner.repeats,
        scorers=planner.scorers,
        targets=planner.targets,
        figures={trait: trait_stems[trait] for trait in [*fitted, *checked.judged]},
        stages=dict(planner.stages),
        warnings=checked.warnings,
        machine=planner.machine,
        site_resources=slurm.resources,
        sbatch_extra=slurm.extra,
    )


def _store_path(config: dict[str, Any], cohort: Cohort) -> Path:
    first, *others = cohort.sources
    own = first.path if isinstance(first, Store) and not others else None
    return Path(config["store"] or own or Path(config["output"], "genotypes.zarr"))


class Planner:
    def __init__(self, config: dict[str, Any], machine: Machine) -> None:
        self.config, self.machine = config, machine
        self.stages = Stages(literal_path(config["output"], is_output=True))
        self.converts = False
        self.models: dict[str, Model] = {}
        self.repeats: dict[str, Model] = {}
        self.scorers: dict[str, Scorer] = {}
        self.targets: dict[str, Target] = {}
        self.trained: dict[str, SavedModel] = {}

    def add_conversion(self, training: Training, store: Path) -> Stage:
        cohort, shape = training.cohort, training.shape
        conversion, (calls, labels) = plan_conversion(store, cohort), _files(cohort)
        self.converts = conversion.request is not None
        post_request(request_file(self.stages.output), conversion.request)

        def size(step: str, cost: Cost, units: int = 0) -> Sizer:
            sizer = (
                self._batched(step, cost, units)
                if units
                else lambda *_: (self.machine.single(step, cost), 0)
            )
            # An earlier run's jobs stay in the graph, which would otherwise seem to have changed.
            return lambda count, _: (
                sizer(count, None) if conversion.request or count else (NO_JOBS, 0)
            )

        add, own = self.stages.add, {"genotypes": conversion.genotypes}
        add(
            "init_store",
            "",
            size("init_store", costs.surveying(costs.init_store(shape), cohort)),
            (),
            {str(path): content(path) for path in labels},
            **own,
        )
        cost = costs.reading(
            costs.convert(shape, cohort.outline["reordered"]), cohort, TILE_VARIANTS
        )
        sizer = size("convert_partition", cost, len(cohort.stretches(SHARD_VARIANTS)))
        add("convert_partition", "", sizer, (), {str(p): time_stamp(p) for p in calls}, **own)
        return self._single("finalise_store", "", costs.finalise_store(shape), (), **own)

    def add_study(self, training: Training, store: Stage) -> None:
        config, shape, pcs = self.config, training.shape, self.config["covariates"]["pcs"]
        scans = (
            2 if config["samples"]["max_missing"] < 1 else int(shape.samples < shape.all_samples)
        )
        settings = {name: config[name] for name in ("samples", "variants", "chunks")}
        cost = costs.select(shape, scans, pcs)
        selection = self._single("select_subset", "", cost, [store], pcs=pcs, **settings)
        settings = {name: config[name] for name in ("phenotypes", "covariates", "validation")}
        listing = training.cohort.samples.path
        files = {} if config["phenotypes"]["file"] else {str(listing): content(listing)}
        study = self._single(
            "split_samples", "", costs.split(shape), [selection], files=files, **settings
        )
        self._single("check_relatives", "", costs.check_relatives(shape), [study])

    def add_model(self, checked: CheckedModel, stem: str, traits: dict[str, str]) -> None:
        method, can, machine = checked.method, checked.abilities, self.machine
        shape, per_chunk = checked.shape, isinstance(method, ChunkMethod)
        step, scheduler = (
            "fit_chunks" if per_chunk else "fit_genome",
            self.config["dask"]["scheduler"],
        )
        if per_chunk:
            tiling, sizer = sizing.size_chunks(machine, shape, method, scheduler)
        else:
            tiling, sizer = sizing.size_chains(machine, shape, cast(GenomeMethod, method))
        own: dict[str, Any] = {
            "model": method.settings,
            "method": [method.name, method.version, can.code],
        }
        after = [self.stages["split_samples"]]
        if method.uses_kinship:
            after.append(self._kinship(shape))
        model = self.models[stem] = Model(
            method.name,
            stem,
            traits,
            step,
            can.predicts,
            can.has_weights,
            can.log_odds,
            method.uses_dask,
            method.knows_its_memory,
            tiling.samples,
            tiling.traits,
            is_saved=can.has_weights or can.saved,
            uses_kinship=method.uses_kinship,
        )
        stacking = self._batched("stack_chunks", chunk_costs.stack(shape), shape.traits, small=True)
        for repeat in range(self.config["validation"]["repeats"]):
            name = f"{stem}@{repeat + 1}" if repeat else stem
            last = self.stages.add(step, name, sizer, after, **own)
            if per_chunk and can.predicts:
                last = self.stages.add("stack_chunks", name, stacking, [last])
            if repeat:
                self.repeats[name] = replace(model, stem=name, repeat=repeat)
            elif can.predicts:
                cost = costs.write_tables(shape, method.uses_kinship)
                build = self.config["genotype_options"]["build"]
                self._single("write_model", stem, cost, [last], build=build)
        if model.is_saved:
            path = Path(self.stages.output, "models", stem)
            self.scorers[stem] = Scorer(method.name, stem, traits, str(path))

    def _kinship(self, shape: Shape) -> Stage:
        step, units = "relate_samples", min(kinship.MOST_JOBS, len(kinship.runs_of(shape.variants)))
        cost = kinship.cost(shape)

        def size(count: int | None, _: int | None) -> tuple[Jobs, int]:
            count = count or min(units, self.machine.batched(step, cost, units).count)
            threads = self.machine.cpus if self.machine.packs else 1
            jobs = self.machine.jobs(step, cost, count, min(threads, kinship.MOST_THREADS))
            return replace(jobs, disk_mb=count * cost.disk_mb), 0

        return self.stages.get(step) or self.stages.add(
            step, "", size, [self.stages["select_subset"]]
        )

    def add_trained(self, name: str, stem: str, model: SavedModel) -> None:
        self.trained[name] = model
        self.scorers[stem] = Scorer(
            name, stem, stems(t.name for t in model.traits), str(model.path)
        )

    def add_target(self, name: str, stem: str, cohort: Cohort, shape: Shape) -> None:
        settings, size = self.config["predict"][name], cohort.shape[::-1]
        calls, labels = map(stamps_of, _files(cohort), (cohort.estimated, False))
        scores = (
            sum(len(each.traits) for each in self.scorers.values())
            + self.config["covariates"]["pcs"]
        )
        is_training = bool(settings.get("is_training"))
        scorers = [
            each.stem for each in self.scorers.values() if scores_it(self.config, name, each.name)
        ]
        models = [self.stages[f"write_model/{each}"] for each in scorers if each in self.models]
        given = {str(model.file): content(model.file) for model in self.trained.values()}
        trained = [
            (n, content(m.file), [t.name for t in m.traits]) for n, m in self.trained.items()
        ]
        sizes = [len(model.weights.mean()) for model in self.trained.values()]
        shape = replace(shape, variants=shape.variants + sum(sizes))
        shape = replace(shape, all_variants=max(shape.all_variants, shape.variants))
        scores += sum(len(m.components.columns) for m in self.trained.values() if m.components)
        own = {
            "cohort": [name, *calls.values(), *labels.values()],
            "predict": settings | {"genotypes": None},
        }
        matched = self._single(
            "match_cohort",
            stem,
            costs.surveying(costs.match_cohort(shape, *size), cohort),
            models,
            files=labels | given,
            trained=trained,
            **own,
        )
        seeks = all(source.seeks for source in cohort.sources)
        units = math.ceil(shape.variants / SHARD_VARIANTS) if seeks else len(cohort.sources)
        cost = costs.reading(costs.score_cohort(shape, *size, scores), cohort, 10)
        sizer = self._batched("score_cohort", cost, units)
        files = {path: time_stamp(Path(path)) for path in calls}
        scored = self.stages.add("score_cohort", stem, sizer, [matched], files)
        widths = [len(m.traits[0].coefficients or ()) for m in self.trained.values()]
        columns = scores * bool(settings["phenotypes"]) + max([shape.columns, *widths])
        cost = costs.write_scores(shape, *size, scores, columns)
        related = [m for m in self.trained.values() if m.has_kernel]
        individuals = [(len(m.training_ids or ()), len(m.traits)) for m in related]
        own_models = (self.models[each] for each in scorers if each in self.models)
        individuals += [(shape.samples, len(m.traits)) for m in own_models if m.uses_kinship]
        for n_trained, n_traits in individuals:
            cost = costs.relating(cost, cohort, shape.variants, n_trained, n_traits)
        after = [scored, self.stages["split_samples"]] if is_training else [scored]
        present = [each.has_individuals for each in self.trained.values()]
        reading = [*self._reading(), present]
        self._single(
            "write_scores", stem, cost, after, files=matched.files | files, reading=reading
        )
        self.targets[stem] = Target(name, stem, cohort.outline, cohort.ploidy, scorers, is_training)

    def add_results(self, shape: Shape) -> None:
        count, before = len(self.models) + len(self.trained), list(self.stages.values())
        tables = self._single("aggregate_r2", "", costs.aggregate(shape, count), before)
        self._single(
            "write_report", "", costs.report(shape, count), [tables], **self.config["report"]
        )

    def _reading(self) -> list[Any]:
        """The settings by which another cohort's tables are read."""
        sections = (self.config[name] for name in ("phenotypes", "covariates"))
        return [
            self.config["validation"]["seed"],
            report_columns(self.config["validation"]),
            *(each | {"file": None} for each in sections),
        ]

    def _single(
        self, step: str, stem: str, cost: Cost, after: Sequence[Stage], **rest: Any
    ) -> Stage:
        return self.stages.add(step, stem, self.machine.single(step, cost), after, **rest)

    def _batched(self, step: str, cost: Cost, units: int, small: bool = False) -> Sizer:
        def size(count: int | None, _: int | None) -> tuple[Jobs, int]:
            jobs = self.machine.batched(step, cost, units, count)
            return self.machine.small_on_login_node(jobs, cost) if small else jobs, 0

        return size


def _files(cohort: Cohort) -> tuple[list[Path], list[Path]]:
    """Those that hold its genotypes, and those that hold its labels."""
    files = [list(source.files.values()) for source in cohort.sources]
    return [own[0] for own in files], [path for own in files for path in own[1:]]
