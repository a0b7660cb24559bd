"""From a checked config to the plan."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from genofit.cluster.resources import Machine
from genofit.steps.plan import Model, Plan, Target
from genofit.steps.planning import fingerprints, sizing
from genofit.steps.planning.conversion import partition_count
from genofit.steps.planning.fingerprints import fingerprint, with_contents
from genofit.steps.planning.names import literal_path, stems
from genofit.steps.planning.preflight import Checked
from genofit.steps.planning.slurm import Slurm


def make_plan(
    config: dict[str, Any], files: Sequence[Path], checked: Checked, slurm: Slurm, cores: int
) -> Plan:
    cohort, shape, output = checked.cohort, checked.shape, literal_path(config["output"])
    store = Path(config["store"] or Path(config["output"], "genotypes.zarr"))
    machine, work = (
        Machine(cores, slurm.site, config["cluster"]["max_memory_mb"]),
        Path(output, "work"),
    )
    genotypes = fingerprints.of_genotypes(cohort)
    store_folder = f"store/{fingerprint(genotypes, str(store))}"
    analysis = f"analysis/{fingerprints.of_selection(config, genotypes)}"

    count = partition_count(store, cohort, work / store_folder)
    jobs = sizing.size_conversion(machine, shape, cohort, count)
    jobs |= sizing.size_analysis(machine, shape, config)
    models = {}
    for model in _models(config, checked, analysis):
        models[model.stem], own = sizing.size_model(
            machine, shape, model, work, config["dask"]["scheduler"]
        )
        jobs |= own
    scoring = [model for model in models.values() if model.has_weights]
    targets = {target.stem: target for target in _targets(config, checked, analysis, scoring)}
    scores = sum(len(model.traits) for model in scoring) + config["covariates"]["pcs"]
    for stem, target in targets.items():
        own = sizing.size_target(
            machine, shape, checked.targets[target.name], scores, work / target.folder
        )
        jobs |= {f"{step}/{stem}": each for step, each in own.items()}
    folders = [model.folder for model in models.values()] + [t.folder for t in targets.values()]
    return Plan(
        config=config,
        config_files=list(map(str, files)),
        output=output,
        store=str(store),
        cohort=cohort.outline,
        store_folder=store_folder,
        selection_folder=analysis,
        results_folder=f"{analysis}/results/{fingerprints.of_results(config, folders)}",
        trait_stems=stems(checked.traits),
        models=models,
        targets=targets,
        jobs=jobs,
        machine=machine,
        site_resources=slurm.resources,
        sbatch_extra=slurm.extra,
    )


def _models(config: dict[str, Any], checked: Checked, analysis: str) -> list[Model]:
    models = []
    for name, stem in stems(config["models"]).items():
        settings, facts = config["models"][name], checked.models[name]
        folder = f"{analysis}/fits/{stem}/{fingerprint(name, settings, facts.code)}"
        models.append(
            Model(name, stem, folder, settings, facts.traits, facts.has_weights, facts.log_odds)
        )
    return models


def _targets(
    config: dict[str, Any], checked: Checked, analysis: str, scoring: list[Model]
) -> list[Target]:
    targets = []
    for name, stem in stems(config["predict"]).items():
        settings = config["predict"][name]
        genotypes = fingerprints.of_genotypes(checked.targets[name])
        key = fingerprint(
            name, with_contents(settings), genotypes, [model.folder for model in scoring]
        )
        targets.append(Target(name, stem, f"{analysis}/scores/{stem}/{key}", settings))
    return targets
