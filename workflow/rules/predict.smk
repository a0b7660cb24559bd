SCORE = RULES.step("score_cohort", "{stem}", "batch")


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


for target in PLAN.targets.values():
    MATCH = RULES.step("match_cohort", target.stem)
    JUDGE = RULES.step("write_scores", target.stem)

    rule:
        name:
            f"match_cohort_{identifier(target.stem)}"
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
            f"write_scores_{identifier(target.stem)}"
        input:
            models=saved_models,
            matches=RULES.made("match_cohort", target.stem),
            sums=RULES.made("score_cohort", target.stem),
            study=study(None) if target.is_training else [],
            tables=JUDGE.user_files,
        output:
            scores=PLAN.score_tables(target),
            work=directory(JUDGE.folder),
        log:
            JUDGE.log,
        benchmark:
            JUDGE.benchmark
        localrule: JUDGE.is_local
        conda:
            ENVIRONMENT
        threads: JUDGE.threads
        resources:
            **JUDGE.resources,
        params:
            **JUDGE.params,
        shell:
            COMMAND
