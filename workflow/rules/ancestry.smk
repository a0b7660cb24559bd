ADJUST = RULES.step("adjust_scores", "{stem}", wildcards=["batch"])


rule adjust_scores:
    input:
        matches=cohort_matches,
        comparison=panel_comparison,
        genotypes=ADJUST.user_files,
    output:
        work=directory(ADJUST.folder),
    log:
        ADJUST.log,
    benchmark:
        ADJUST.benchmark
    conda:
        ENVIRONMENT
    threads: ADJUST.threads
    resources:
        **ADJUST.resources,
    params:
        **ADJUST.params,
    shell:
        COMMAND


# One pair of rules per cohort, as the panel is used only at the variants that the cohort has.
for target in PLAN.targets.values():
    PROJECT = RULES.step("project_cohort", target.stem)
    REFERENCE = RULES.step("score_reference", target.stem)

    rule:
        name:
            PROJECT.name
        input:
            genotypes=PROJECT.user_files,
        output:
            table=PLAN.ancestry_table(target),
            work=directory(PROJECT.folder),
        log:
            PROJECT.log,
        benchmark:
            PROJECT.benchmark
        localrule: PROJECT.is_local
        conda:
            ENVIRONMENT
        threads: PROJECT.threads
        resources:
            **PROJECT.resources,
        params:
            **PROJECT.params,
        shell:
            COMMAND

    rule:
        name:
            REFERENCE.name
        input:
            matches=RULES.made("match_cohort", target.stem),
            projection=RULES.made("project_cohort", target.stem),
            panel=REFERENCE.user_files,
        output:
            work=directory(REFERENCE.folder),
        log:
            REFERENCE.log,
        benchmark:
            REFERENCE.benchmark
        localrule: REFERENCE.is_local
        conda:
            ENVIRONMENT
        threads: REFERENCE.threads
        resources:
            **REFERENCE.resources,
        params:
            **REFERENCE.params,
        shell:
            COMMAND
