"""Which stages a plan has, what makes each run again, and how it is cut into jobs."""

import json
import pkgutil
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from bgen import BgenWriter
from cohorts import simulate
from runs import plain

from genofit.cluster.site import Site
from genofit.config.input_files import PathRole, read_config_schema
from genofit.config.schema import all_keys
from genofit.config.settings import load_config
from genofit.errors import ConfigError
from genofit.files import write_json
from genofit.home import SCHEMA
from genofit.models.registry import METHODS, read_models
from genofit.notices import Notice
from genofit.steps.declared import STEPS
from genofit.steps.plan import WARNINGS, Plan
from genofit.steps.planning.planner import make_plan
from genofit.steps.planning.preflight import check_inputs
from genofit.steps.planning.slurm import Slurm

CONVERSION = {"init_store", "convert_partition", "finalise_store"}
SPLIT = {"split_samples", "check_relatives"}
RIDGE = {"fit_chunks/ridge", "stack_chunks/ridge", "write_model/ridge"}
GBLUP = {"fit_genome/gblup", "write_model/gblup"}
SCORING = {"match_cohort/other", "score_cohort/other", "write_scores/other"}
BREEDING = {"rank_by_index", "plan_crosses"}
ENDING = {"aggregate_r2", "write_report"}
FROM_SPLIT = SPLIT | RIDGE | GBLUP | SCORING | ENDING
FROM_SELECTION = {"select_subset", "relate_samples"} | FROM_SPLIT
EVERY_STAGE = CONVERSION | FROM_SELECTION

BASE_CONFIG = {
    "genotypes": "genotypes",
    "phenotypes": {"file": "phenotypes.tsv", "traits": ["size", "mass"]},
    "models": {"ridge": {}, "gblup": {}},
    "predict": {"other": {"genotypes": "genotypes"}},
}
SITE = Site("p", None, None, 16, 100_000, 60, True, False, None)  # of 16 CPUs and 60 minutes


@pytest.fixture(autouse=True)
def cohort(tmp_path, monkeypatch):
    """A small cohort in the working folder, with a file for every key that takes one."""
    monkeypatch.chdir(tmp_path)
    simulated = simulate(tmp_path, n_samples=90, n_variants=30, missing=0)
    ids = list(simulated.phenotypes.IID)
    variants = [f"v{j}" for j in range(30)]
    write_lines("many_samples.txt", ids[:80])
    write_lines("few_samples.txt", ids[:12])
    write_lines("pairs.kin0", ["#IID1 IID2", f"{ids[0]} {ids[1]}"])
    write_lines("pedigree.txt", [f"{name} {ids[0]} {ids[1]}" for name in ids[2:]])
    write_lines("many_variants.txt", variants[:25])
    write_lines("few_variants.txt", variants[:3])
    write_lines("groups.txt", [f"{name} {j % 2}" for j, name in enumerate(variants)])
    write_lines("map.txt", [f"{name} 1 {1000 * (j + 1)}" for j, name in enumerate(variants)])
    write_lines("score.tsv", ["id\teffect_allele\tweight", *(f"{v}\tA\t0.5" for v in variants)])
    matrix = simulated.phenotypes[["IID"]].copy()
    matrix[variants] = simulated.calls.astype(int)
    matrix.to_csv("matrix.csv", index=False)
    with BgenWriter("calls.bgen", len(ids), samples=ids) as bgen:
        for j, name in enumerate(variants):
            probabilities = np.eye(3)[simulated.calls[:, j].astype(int)]
            bgen.add_variant(name, name, "1", 1000 * (j + 1), ["G", "A"], probabilities)
    write_lines("listed.sample", ids)
    wide = simulate(tmp_path / "wide", n_samples=90, n_variants=60)
    wide.covariates[["IID", "site"]].to_csv("sites.csv", index=False)


def write_lines(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines))


def config_with(changes):
    """Return the base config with a new value for each dotted key."""
    config = plain(BASE_CONFIG)
    for dotted_key, value in changes.items():
        *parents, key = dotted_key.split(".")
        section = config
        for parent in parents:
            section = section.setdefault(parent, {})
        section[key] = plain(value)
    return config


def plan_of(changes=None, cores=1, site=None, **sizes):
    """Return the plan of the changed base config, as if the study's `Shape` had these sizes."""
    config = load_config(config_with(changes or {}), [], SCHEMA)
    config["models"] = read_models(config["models"])
    checked = check_inputs(config)
    if sizes:
        models = [replace(m, shape=replace(m.shape, **sizes)) for m in checked.training.models]
        shape = replace(checked.shape, **sizes)
        training = replace(checked.training, models=models, shape=shape)
        checked = replace(checked, training=training, shape=shape)
    return make_plan(config, [], checked, Slurm(site), cores)


def large_plan(model, **options):
    """Return the plan of one model for a study of 200,000 samples and 500,000 variants."""
    samples = {"all_samples": 200_000, "samples": 200_000, "records": 200_000}
    variants = {"all_variants": 500_000, "variants": 500_000, "chunks": 500, "chunk_variants": 1000}
    return plan_of({"models": {model: {}}, "predict": {}}, **options, **samples, **variants)


def default_stages(plan):
    """Return the names of the plan's stages, but for the export that only runs on demand."""
    return set(plan.stages) - {"pgs_catalog"}


def redone(before, after):
    """Return the stages of the second plan for which the first plan's work would not serve."""
    finished = {stage.folder for stage in before.stages.values()}
    return {name for name in default_stages(after) if after.stages[name].folder not in finished}


def test_each_model_and_cohort_has_its_stages_after_those_that_they_follow():
    plan = plan_of()
    assert default_stages(plan) == EVERY_STAGE
    earlier_keys = set()
    for stage in plan.stages.values():
        assert set(stage.params["after"]) <= earlier_keys
        earlier_keys.add(stage.key)


def test_a_model_without_a_stack_is_neither_stacked_nor_written():
    plan = plan_of({"models": {"ridge": {"stack": False}}, "predict": {}})
    assert default_stages(plan) == CONVERSION | SPLIT | ENDING | {
        "select_subset",
        "fit_chunks/ridge",
    }


def test_a_repeat_is_fitted_and_stacked_but_not_written():
    plan = plan_of({"validation.repeats": 2})
    repeated = {"fit_chunks/ridge@2", "stack_chunks/ridge@2", "fit_genome/gblup@2"}
    assert default_stages(plan) == EVERY_STAGE | repeated
    assert [model.repeat for model in plan.repeats_of(plan.models["ridge"])] == [0, 1]
    assert plan.stages["fit_chunks/ridge@2"].label == "Fitting ridge, repeat 2"


def test_a_run_that_only_scores_has_no_store_and_no_study():
    only_scoring = {"genotypes": None, "phenotypes": {}, "models": {}}
    plan = plan_of(only_scoring | {"trained.pgs.path": "score.tsv"})
    assert default_stages(plan) == SCORING | ENDING
    assert not plan.converts


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"cluster.max_memory_mb": 5000, "dask.max_workers": 2, "store": "other.zarr"}, set()),
        ({"report.title": "Trial"}, {"write_report"}),
        ({"predict.other.min_match": 0.5}, SCORING | ENDING),
        ({"trained.pgs.path": "score.tsv"}, SCORING | ENDING),
        ({"models.ridge.params.alpha": 10}, RIDGE | SCORING | ENDING),
        ({"models.gblup.traits": ["mass"]}, GBLUP | SCORING | ENDING),
        (
            {"genotype_options.build": "GRCh38"},
            {"write_model/ridge", "write_model/gblup"} | SCORING | ENDING,
        ),
        (
            {"phenotypes.lower_is_better": ["mass"]},
            {"write_model/ridge", "write_model/gblup"} | SCORING | ENDING,
        ),
        ({"validation.seed": 2}, FROM_SPLIT),
        ({"phenotypes.traits": ["mass"]}, FROM_SPLIT),
        ({"covariates.pcs": 2}, FROM_SELECTION),
        ({"variants.min_maf": 0.1}, FROM_SELECTION),
        ({"chunks.variants": 5}, FROM_SELECTION),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_setting_redoes_the_stages_that_depend_on_it_and_no_others(changes, expected):
    assert redone(plan_of(), plan_of(changes)) == expected


def test_lower_is_better_takes_a_trait_in_any_case_and_refuses_an_unknown_one():
    assert plan_of({"phenotypes.lower_is_better": "MASS"}).lower_is_better == ["mass"]
    with pytest.raises(ConfigError, match='Did you mean "mass"'):
        plan_of({"phenotypes.lower_is_better": ["mas"]})


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"breeding.index.size": -2}, BREEDING),
        ({"breeding.per": "unit"}, BREEDING),
        ({"breeding.model": "ridge"}, BREEDING),
        ({"breeding.max_coancestry": 0.1, "breeding.crosses": 5}, {"plan_crosses"}),
    ],
)
def test_a_change_under_breeding_refits_nothing(changes, expected):
    with_index = {"breeding.index.mass": 1}
    assert redone(plan_of(with_index), plan_of(with_index | changes)) == expected | ENDING


def test_other_cores_or_a_cluster_redo_nothing():
    plan = plan_of()
    assert redone(plan, plan_of(cores=8)) == set()
    assert redone(plan, plan_of(site=SITE)) == set()


def test_a_steps_version_redoes_it_and_what_follows(monkeypatch):
    before = plan_of()
    monkeypatch.setattr(STEPS["relate_samples"], "version", 1000)
    assert redone(before, plan_of()) == {"relate_samples"} | GBLUP | SCORING | ENDING


@pytest.mark.parametrize("version", [1000, {"own": 1, "parts": [2, 3]}])
def test_a_methods_version_redoes_only_its_models(monkeypatch, version):
    before = plan_of()
    monkeypatch.setattr(METHODS["ridge"], "version", version)
    assert redone(before, plan_of()) == RIDGE | SCORING | ENDING


def test_a_step_on_demand_is_planned_but_nothing_waits_for_it(monkeypatch):
    monkeypatch.setattr(STEPS["check_relatives"], "on_demand", True)
    before = plan_of()
    assert before.stages["check_relatives"] not in before.default_stages
    monkeypatch.setattr(STEPS["check_relatives"], "version", 1000)
    assert redone(before, plan_of()) == {"check_relatives"}


def test_the_export_follows_the_weights_and_runs_only_on_demand():
    export = plan_of().stage("pgs_catalog")
    assert export.on_demand
    assert plan_of({"report.title": "Trial"}).stage("pgs_catalog").key == export.key
    assert plan_of({"genotype_options.build": "GRCh38"}).stage("pgs_catalog").key != export.key


def schema_keys_with_role(*roles):
    return [key for key, schema in all_keys(read_config_schema()) if schema.get("role") in roles]


def takes_a_path(schema):
    choices = [*schema.get("anyOf", []), *([schema["items"]] if "items" in schema else [])]
    return schema.get("format") == "path" or any(map(takes_a_path, choices))


def test_every_key_that_takes_a_path_has_a_role():
    path_keys = [key for key, schema in all_keys(read_config_schema()) if takes_a_path(schema)]
    assert schema_keys_with_role(*PathRole) == path_keys != []


MATRICES = {"genotypes": "matrix.csv", "predict.other.genotypes": "matrix.csv"}
BGENS = {"genotypes": "calls.bgen", "predict.other.genotypes": "calls.bgen"}
WIDE = dict.fromkeys(
    ["genotypes", "predict.other.genotypes", "ancestry.reference"], "wide/genotypes"
)
ANCESTRY = {"project_cohort/other", "score_reference/other", "adjust_scores/other"}
# For each key of the schema that names a file to read: such a file, the other settings that it
# needs, and the stages that depend on its content.
INPUT_FILES = {
    "genotype_options.map": ("map.txt", MATRICES, EVERY_STAGE),
    "genotype_options.samples": ("listed.sample", BGENS, EVERY_STAGE),
    "pedigree": (
        "pedigree.txt",
        {"models": {"gblup": {}}},
        FROM_SPLIT - RIDGE | {"relate_pedigree"},
    ),
    "phenotypes.file": ("phenotypes.tsv", {}, FROM_SPLIT),
    "covariates.file": ("covariates.tsv", {}, FROM_SPLIT),
    "samples.keep": ("many_samples.txt", {}, FROM_SELECTION),
    "samples.remove": ("few_samples.txt", {}, FROM_SELECTION),
    "variants.extract": ("many_variants.txt", {}, FROM_SELECTION),
    "variants.exclude": ("few_variants.txt", {}, FROM_SELECTION),
    "variants.groups": ("groups.txt", {}, FROM_SELECTION),
    "validation.file": ("folds.tsv", {}, FROM_SPLIT),
    "validation.relatives": ("pairs.kin0", {}, FROM_SPLIT),
    "validation.test": ("few_samples.txt", {}, FROM_SPLIT),
    "predict.NAME.genotype_options.map": ("map.txt", MATRICES, SCORING | ENDING),
    "predict.NAME.genotype_options.samples": ("listed.sample", BGENS, SCORING | ENDING),
    "predict.NAME.phenotypes": ("phenotypes.tsv", {}, SCORING | ENDING),
    "predict.NAME.remove": ("few_samples.txt", {}, SCORING | ENDING),
    "predict.NAME.covariates": (
        "covariates.tsv",
        {"covariates.file": "covariates.tsv"},
        SCORING | ENDING,
    ),
    "ancestry.groups": ("sites.csv", WIDE, ANCESTRY | {"write_scores/other"} | ENDING),
    "trained.NAME.path": ("score.tsv", {}, SCORING | ENDING),
    "breeding.candidates": ("few_samples.txt", {"breeding.index.mass": 1}, BREEDING | ENDING),
}


@pytest.mark.parametrize("schema_key", schema_keys_with_role(PathRole.TABLE, PathRole.MODEL))
def test_an_input_file_counts_by_its_content_and_not_its_name(schema_key):
    assert schema_key in INPUT_FILES, "Give the key's setting to a stage, and add its case above."
    original, other_settings, dependent_stages = INPUT_FILES[schema_key]
    key = schema_key.replace("predict.NAME", "predict.other").replace("NAME", "pgs")
    first = plan_of(other_settings | {key: shutil.copy(original, f"first_{original}")})

    Path("moved").mkdir()
    moved = Path(f"first_{original}").rename(f"moved/first_{original}")
    second = plan_of(other_settings | {key: moved})
    assert redone(first, second) == set()
    assert any(str(moved) in stage.files for stage in second.stages.values())

    *lines, next_to_last, last = moved.read_text().splitlines()
    write_lines(moved, [*lines, last, next_to_last])
    assert redone(second, plan_of(other_settings | {key: moved})) == dependent_stages


def test_a_trait_in_the_fam_counts_as_a_file_of_the_split():
    rows = [line.split() for line in Path("genotypes.fam").read_text().splitlines()]
    write_lines("genotypes.fam", [" ".join([*row[:5], f"{n}.5"]) for n, row in enumerate(rows)])
    assert list(plan_of({"phenotypes": {}}).stages["split_samples"].files) == ["genotypes.fam"]


def test_a_small_study_has_one_job_for_each_stage_however_many_cores():
    plan = plan_of({"models": {"ridge": {}}}, cores=8)
    assert {stage.jobs.count for stage in plan.stages.values()} == {1}


def test_a_large_local_fit_has_a_job_for_each_core_and_every_chunk_has_one_file():
    plan = large_plan("ridge", cores=4)
    assert plan.stages["fit_chunks/ridge"].names() == ["1of4", "2of4", "3of4", "4of4"]
    files = plan.chunk_files(plan.models["ridge"], 500)
    assert len(set(files)) == 500
    assert [file.parent.name for file in files[:5]] == ["1of4", "2of4", "3of4", "4of4", "1of4"]


def test_jobs_on_a_cluster_keep_to_its_limits_and_small_ones_stay_on_the_login_node():
    plan = large_plan("ridge", site=SITE)
    for stage in plan.stages.values():
        assert stage.jobs.minutes <= SITE.minutes
        assert stage.jobs.memory_mb <= SITE.memory_mb
    assert plan.stages["fit_chunks/ridge"].jobs.count > 1
    assert not plan.stages["fit_chunks/ridge"].jobs.on_login_node
    assert plan.stages["finalise_store"].jobs.on_login_node


def test_a_long_fit_is_a_chain_whose_last_links_hold_the_results():
    plan = large_plan("bayes", site=replace(SITE, minutes=10))
    fit = plan.stages["fit_genome/bayes"]
    assert fit.links > 1
    assert len(set(fit.names(last_links=False))) == fit.jobs.count == fit.n_batches * fit.links
    result = plan.result(plan.models["bayes"], "size", ".npz")
    assert result.parent.name == f"1of{fit.n_batches}.{fit.links}of{fit.links}"
    assert (
        large_plan("bayes", site=replace(SITE, minutes=None)).stages["fit_genome/bayes"].links == 1
    )


@pytest.mark.parametrize(
    ("model", "stage", "job_folder", "n_jobs", "n_links"),
    [
        ("ridge", "fit_chunks/ridge", "2of7", 7, 0),
        ("bayes", "fit_genome/bayes", "1of2.1of3.draft", 6, 3),
    ],
)
def test_a_begun_stage_keeps_its_jobs_on_another_machine(model, stage, job_folder, n_jobs, n_links):
    begun = large_plan(model, site=SITE)
    begun.path(begun.stages[stage].folder, job_folder).mkdir(parents=True)
    resumed = large_plan(model, cores=4).stages[stage]
    assert (resumed.jobs.count, resumed.links) == (n_jobs, n_links)


def test_a_memory_limit_that_no_job_fits_is_refused():
    with pytest.raises(ConfigError, match="max_memory_mb"):
        plan_of({"cluster.max_memory_mb": 100, "models": {"ridge": {}}}, site=SITE)


def test_a_job_loads_the_plan_that_was_saved():
    plan = replace(plan_of(site=SITE), warnings=[Notice.of("outlier", "Too tall.", trait="size")])
    write_json(Path("plan.json"), plan.to_json())
    loaded = Plan.load(Path("plan.json"))
    for field in ("stages", "models", "scorers", "warnings", "config"):
        assert getattr(loaded, field) == getattr(plan, field)
    assert loaded.machine.memory_limit == SITE.memory_mb


def test_the_warnings_of_jobs_follow_the_inputs_and_may_be_an_older_releases():
    about_inputs = Notice.of("outlier", "Too tall.", trait="size")
    of_a_job = Notice.of("relatives", "Too close.")
    plan = replace(plan_of(), warnings=[about_inputs])
    folder = plan.folder("check_relatives")
    folder.mkdir(parents=True)
    write_lines(folder / WARNINGS, map(json.dumps, ["Too tall.", vars(of_a_job), "Too old."]))
    assert plan.all_warnings() == [about_inputs, of_a_job, Notice.of("other", "Too old.")]


def test_every_step_names_a_function():
    for step in STEPS.values():
        assert pkgutil.resolve_name(step.function).__name__ == step.name


def test_reading_the_declarations_imports_no_numpy_and_no_steps_work():
    script = "import sys, genofit.steps.__main__; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    imported = set(done.stdout.split())
    assert "genofit.steps.declared" in imported, done.stderr
    assert imported & {"numpy", *(step.function.split(":")[0] for step in STEPS.values())} == set()
