AGGREGATE = RULES.step("aggregate_r2")


rule aggregate_r2:
    input:
        work_before("aggregate_r2"),
    output:
        PLAN.tables(),
        work=directory(AGGREGATE.folder),
    log:
        AGGREGATE.log,
    benchmark:
        AGGREGATE.benchmark
    localrule: AGGREGATE.is_local
    conda:
        ENVIRONMENT
    threads: AGGREGATE.threads
    resources:
        **AGGREGATE.resources,
    params:
        **AGGREGATE.params,
    shell:
        COMMAND
