from snakemake.utils import min_version

from genofit.steps.planning.start import start

min_version("9.27")

# Checks the config and every input file, and lays out the jobs. With no config, it takes the
# example in config/config.yaml.
RULES = start(workflow, config, globals().get("BRIEF", False))
PLAN = RULES.plan


include: "workflow/rules/common.smk"


if PLAN.store:  # or else the run only scores

    include: "workflow/rules/convert.smk"
    include: "workflow/rules/select.smk"


if PLAN.gwas:

    include: "workflow/rules/gwas.smk"


if PLAN.models:

    include: "workflow/rules/fit.smk"


if PLAN.reference:

    include: "workflow/rules/ancestry.smk"


include: "workflow/rules/predict.smk"


if PLAN.config["breeding"]["index"]:

    include: "workflow/rules/breeding.smk"


include: "workflow/rules/report.smk"
include: "workflow/rules/export.smk"


onsuccess:
    RULES.invocation.stop_timers()


rule all:
    default_target: True
    input:
        default_outputs(),
