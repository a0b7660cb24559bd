# What the rules share. Each rule's step is declared under genofit/steps/declared/, in the module
# that has the name of its rule file.
from genofit.outputs import CONTRIBUTIONS, CROSSES, INDEX, RUN_TABLES
from genofit.steps.declared import STEPS
from genofit.steps.job import fraction
from genofit.steps.plan import GAIN_CURVE
from genofit.steps.planning.names import request_file
from genofit.steps.planning.rules import rule_name

ENVIRONMENT = "../envs/shell.yaml"
# python -m genofit.steps STEP, with the plan's file and the job's wildcards
COMMAND = "{params.command} --log={log:q}"


# `stem` names a model or a cohort, and `key` is a digest of the rule's params.
wildcard_constraints:
    stem="[^/]+",
    key="[0-9a-f]+",
    batch=r"\d+of\d+",
    link=r"\d+of\d+",


def default_outputs():
    """Return every output of every stage that is not on demand.

    The last rule's outputs would not do: Snakemake overlooks what lies behind an `ancient` file
    that it makes again.
    """
    outputs = []
    for stage in PLAN.default_stages:
        if STEPS[stage.step].batched:
            outputs += PLAN.folders(stage.step, stage.stem)
        elif stage.jobs.count:
            outputs += getattr(rules, rule_name(stage.step, stage.stem)).output
    return outputs


def finished_store(wildcards):
    """Return the store's marker, as `ancient`: converting the same genotypes outdates no reader."""
    return ancient(str(PLAN.folder("finalise_store")))


def study(wildcards):
    """Return the folders of the selected genotypes, and of the traits and folds."""
    return RULES.made("select_subset") + RULES.made("split_samples")


def relationships(wildcards):
    """Return the folders of the relationship matrix, if the job's model uses it."""
    if not PLAN.model(wildcards.stem).uses_kinship:
        return []
    return RULES.made("relate_samples")


def single_step(wildcards):
    """Return the folder of the single-step relationships, if the run has a pedigree."""
    return RULES.made("relate_pedigree") if "relate_pedigree" in PLAN.stages else []


def summed_scores(wildcards):
    """Return the folder of the scores that the job's model builds on, if it has any."""
    model = PLAN.model(wildcards.stem)
    return RULES.made("sum_scores", model.first_stem) if model.scores else []


def previous_link(wildcards):
    """Return the folder of the job before this one in its chain, if this is not the first."""
    link, n_links = fraction(wildcards.link)
    if link == 1:
        return []
    stage = PLAN.stage("fit_genome", wildcards.stem)
    folder = PLAN.path(stage.folder, f"{wildcards.batch}.{link-1}of{n_links}")
    return RULES.earlier("fit_genome", [folder])


def chunk_fits(wildcards):
    """Return the folders that hold the fits of the chunks of the job's model."""
    return RULES.made("fit_chunks", wildcards.stem)


def dask_clusters(wildcards):
    """Return 1 if the job starts or joins a dask cluster, which one job at a time may; else 0."""
    uses_cluster = PLAN.config["dask"]["scheduler"] != "threads"
    return 1 if uses_cluster and PLAN.model(wildcards.stem).uses_dask else 0


def saved_models(wildcards):
    """Return the models and GWAS weights that this run saves, with their jobs' folders.

    Any other `trained` model is among the user's files.
    """
    stems = [model.stem for model in PLAN.models.values() if model.is_saved]
    models = [PLAN.path("models", stem) for stem in stems]
    folders = [PLAN.folder("write_model", stem) for stem in stems]
    return RULES.earlier("write_model", models + folders) + gwas_weights(PLAN.gwas)


def gwas_weights(scorers):
    """Return the table of each GWAS among these scorers, and the folder of the job that writes it."""
    paths = []
    for scorer in scorers:
        if scorer.is_gwas:
            paths += [scorer.path, PLAN.folder("write_gwas", scorer.stem)]
    return RULES.earlier("write_gwas", paths)


def made_for_stem(step):
    """Return an input function that gives the folders of a step's jobs for the job's own stem."""
    return lambda wildcards: RULES.made(step, wildcards.stem)


def cohort_matches(wildcards):
    """Return the folder that holds the matched variants of the job's cohort."""
    return RULES.made("match_cohort", wildcards.stem)


def panel_comparison(wildcards):
    """Return the folders that hold the projection of the job's cohort, and the panel's scores."""
    stem = wildcards.stem
    return RULES.made("project_cohort", stem) + RULES.made("score_reference", stem)


def adjusted_scores(target):
    """Return the folders from which a cohort's z and percentiles come, if the run has `ancestry`."""
    steps = ("project_cohort", "score_reference", "adjust_scores") if PLAN.reference else ()
    return [folder for step in steps for folder in RULES.made(step, target.stem)]


def work_before(step):
    """Return the folders of every stage before `step` that has results, or warnings about them."""
    folders = []
    for stage in PLAN.default_stages:
        if stage.step == step:
            break
        if not STEPS[stage.step].fills_store:
            folders += RULES.made(stage.step, stage.stem)
    return folders
