SELECT = RULES.step("select_subset")


rule select_subset:
    input:
        store=finished_store,
        lists=SELECT.user_files,
    output:
        variants=PLAN.path("selection/variants.tsv"),
        work=directory(SELECT.folder),
    log:
        SELECT.log,
    benchmark:
        SELECT.benchmark
    localrule: SELECT.is_local
    conda:
        ENVIRONMENT
    threads: SELECT.threads
    resources:
        **SELECT.resources,
    params:
        **SELECT.params,
    shell:
        COMMAND


if PLAN.models:  # or else the genotypes only give a GWAS its linkage
    SPLIT = RULES.step("split_samples")
    RELATIVES = RULES.step("check_relatives")

    rule split_samples:
        input:
            store=finished_store,
            selection=RULES.made("select_subset"),
            tables=SPLIT.user_files,
        output:
            samples=PLAN.path("selection/samples.tsv"),
            work=directory(SPLIT.folder),
        log:
            SPLIT.log,
        benchmark:
            SPLIT.benchmark
        localrule: SPLIT.is_local
        conda:
            ENVIRONMENT
        threads: SPLIT.threads
        resources:
            **SPLIT.resources,
        params:
            **SPLIT.params,
        shell:
            COMMAND

    rule check_relatives:
        input:
            store=finished_store,
            study=study,
        output:
            work=directory(RELATIVES.folder),
        log:
            RELATIVES.log,
        benchmark:
            RELATIVES.benchmark
        localrule: RELATIVES.is_local
        conda:
            ENVIRONMENT
        threads: RELATIVES.threads
        resources:
            **RELATIVES.resources,
        params:
            **RELATIVES.params,
        shell:
            COMMAND
