rule aggregate_r2:
    input:
        [PLAN.fitted(model) for model in PLAN.models.values()],
        [PLAN.marker(target.folder, "write_scores") for target in PLAN.targets.values()],
    output:
        PLAN.r2_tables(),
        done=PLAN.marker(PLAN.results_folder, "aggregate_r2"),
    log:
        RULES.log("aggregate_r2"),
    localrule: RULES.is_local("aggregate_r2")
    conda:
        ENVIRONMENT
    threads: RULES.threads("aggregate_r2")
    resources:
        **RULES.resources("aggregate_r2"),
    params:
        fingerprint=PLAN.results_folder,
    shell:
        RULES.command("aggregate_r2")
