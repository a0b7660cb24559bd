RANK = RULES.step("rank_by_index")


rule rank_by_index:
    input:
        work_before("rank_by_index"),
        candidates=RANK.user_files,
    output:
        table=PLAN.path(INDEX.path),
        work=directory(RANK.folder),
    log:
        RANK.log,
    benchmark:
        RANK.benchmark
    localrule: RANK.is_local
    conda:
        ENVIRONMENT
    threads: RANK.threads
    resources:
        **RANK.resources,
    params:
        **RANK.params,
    shell:
        COMMAND


if "plan_crosses" in PLAN.stages:  # hybrids have only the index
    CROSS = RULES.step("plan_crosses")

    rule plan_crosses:
        input:
            store=finished_store if PLAN.models else [],
            models=saved_models,
            ranks=RULES.made("rank_by_index"),
            genotypes=CROSS.user_files,
        output:
            crosses=PLAN.path(CROSSES.path),
            contributions=PLAN.path(CONTRIBUTIONS.path),
            work=directory(CROSS.folder),
        log:
            CROSS.log,
        benchmark:
            CROSS.benchmark
        localrule: CROSS.is_local
        conda:
            ENVIRONMENT
        threads: CROSS.threads
        resources:
            **CROSS.resources,
        params:
            **CROSS.params,
        shell:
            COMMAND
