SCORE = RULES.step("score_cohort", "{stem}", wildcards=["batch"])


rule score_cohort:
    input:
        matches=cohort_matches,
        genotypes=SCORE.user_files,
    output:
        work=directory(SCORE.folder),
    log:
        SCORE.log,
    benchmark:
        SCORE.benchmark
    conda:
        ENVIRONMENT
    threads: SCORE.threads
    resources:
        **SCORE.resources,
    params:
        **SCORE.params,
    shell:
        COMMAND


# One pair of rules per cohort, as each has its own tables.
for target in PLAN.targets.values():
    MATCH = RULES.step("match_cohort", target.stem)
    WRITE = RULES.step("write_scores", target.stem)

    rule:
        name:
            MATCH.name
        input:
            models=saved_models,
            labels=MATCH.user_files,
        output:
            matches=PLAN.path("scores", target.stem, "matches.tsv"),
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
            WRITE.name
        input:
            models=saved_models,
            matches=RULES.made("match_cohort", target.stem),
            sums=RULES.made("score_cohort", target.stem),
            ancestry=adjusted_scores(target),
            study=study if target.is_training else [],
            tables=WRITE.user_files,
        output:
            scores=PLAN.score_tables(target),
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
