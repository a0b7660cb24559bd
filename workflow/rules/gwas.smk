from genofit.outputs import GWAS_VARIANTS

LINK = RULES.step("link_gwas", "{stem}", wildcards=["batch"])
FIT = RULES.step("fit_gwas", "{stem}", wildcards=["batch"])


rule link_gwas:
    input:
        store=finished_store,
        selection=RULES.made("select_subset"),
        statistics=made_for_stem("match_gwas"),
    output:
        work=directory(LINK.folder),
    log:
        LINK.log,
    benchmark:
        LINK.benchmark
    conda:
        ENVIRONMENT
    threads: LINK.threads
    resources:
        **LINK.resources,
    params:
        **LINK.params,
    shell:
        COMMAND


rule fit_gwas:
    input:
        statistics=made_for_stem("match_gwas"),
        linkage=made_for_stem("link_gwas"),
        prior=made_for_stem("tune_gwas"),
    output:
        work=directory(FIT.folder),
    log:
        FIT.log,
    benchmark:
        FIT.benchmark
    conda:
        ENVIRONMENT
    threads: FIT.threads
    resources:
        **FIT.resources,
    params:
        **FIT.params,
    shell:
        COMMAND


# These rules are written once for each GWAS, as each has its own file and tables.
for gwas in PLAN.gwas:
    MATCH = RULES.step("match_gwas", gwas.stem)
    TUNE = RULES.step("tune_gwas", gwas.stem)
    WRITE = RULES.step("write_gwas", gwas.stem)

    rule:
        name:
            MATCH.name
        input:
            store=finished_store,
            selection=RULES.made("select_subset"),
            file=MATCH.user_files,
        output:
            work=directory(MATCH.folder),
        log:
            MATCH.log,
        benchmark:
            MATCH.benchmark
        localrule: MATCH.is_local
        conda:
            ENVIRONMENT
        threads: MATCH.threads
        resources:
            **MATCH.resources,
        params:
            **MATCH.params,
        shell:
            COMMAND

    rule:
        name:
            TUNE.name
        input:
            statistics=RULES.made("match_gwas", gwas.stem),
            linkage=RULES.made("link_gwas", gwas.stem),
        output:
            work=directory(TUNE.folder),
        log:
            TUNE.log,
        benchmark:
            TUNE.benchmark
        localrule: TUNE.is_local
        conda:
            ENVIRONMENT
        threads: TUNE.threads
        resources:
            **TUNE.resources,
        params:
            **TUNE.params,
        shell:
            COMMAND

    rule:
        name:
            WRITE.name
        input:
            store=finished_store,
            selection=RULES.made("select_subset"),
            statistics=RULES.made("match_gwas", gwas.stem),
            fits=RULES.made("fit_gwas", gwas.stem),
        output:
            weights=gwas.path,
            variants=PLAN.path(GWAS_VARIANTS.path.format(model=gwas.stem)),
            work=directory(WRITE.folder),
        log:
            WRITE.log,
        benchmark:
            WRITE.benchmark
        localrule: WRITE.is_local
        conda:
            ENVIRONMENT
        threads: WRITE.threads
        resources:
            **WRITE.resources,
        params:
            **WRITE.params,
        shell:
            COMMAND


for stage in PLAN.stages_of("check_overlap"):
    OVERLAP = RULES.step("check_overlap", stage.stem)

    rule:
        name:
            OVERLAP.name
        input:
            store=finished_store,
            study=study,
            statistics=RULES.made("match_gwas", stage.stem),
            linkage=RULES.made("link_gwas", stage.stem),
        output:
            work=directory(OVERLAP.folder),
        log:
            OVERLAP.log,
        benchmark:
            OVERLAP.benchmark
        localrule: OVERLAP.is_local
        conda:
            ENVIRONMENT
        threads: OVERLAP.threads
        resources:
            **OVERLAP.resources,
        params:
            **OVERLAP.params,
        shell:
            COMMAND
