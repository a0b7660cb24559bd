rule score_cohort:
    input:
        PLAN.marker(SCORE_FOLDER, "match_cohort"),
        [PLAN.fitted(model) for model in PLAN.scoring_models],
    output:
        done=PLAN.marker(SCORE_FOLDER, "score_cohort", "{batch}"),
    log:
        RULES.log("score_cohort", "{stem}.{batch}.{key}"),
    conda:
        ENVIRONMENT
    threads: RULES.threads("score_cohort")
    resources:
        **RULES.resources("score_cohort"),
    shell:
        RULES.command("score_cohort", "wildcards.stem", "wildcards.batch")


for target in PLAN.targets.values():

    rule:
        name:
            f"match_cohort_{identifier(target.stem)}"
        input:
            SELECTED,
        output:
            PLAN.match_table(target),
            done=PLAN.marker(target.folder, "match_cohort"),
        log:
            RULES.log("match_cohort", target.stem),
        localrule: RULES.is_local(f"match_cohort/{target.stem}")
        conda:
            ENVIRONMENT
        threads: RULES.threads(f"match_cohort/{target.stem}")
        resources:
            **RULES.resources(f"match_cohort/{target.stem}"),
        params:
            stem=target.stem,
            fingerprint=target.folder,
        shell:
            RULES.command("match_cohort", "params.stem")

    rule:
        name:
            f"write_scores_{identifier(target.stem)}"
        input:
            PLAN.batches(target.folder, "score_cohort", target.stem),
        output:
            PLAN.score_tables(target),
            done=PLAN.marker(target.folder, "write_scores"),
        log:
            RULES.log("write_scores", target.stem),
        localrule: RULES.is_local(f"write_scores/{target.stem}")
        conda:
            ENVIRONMENT
        threads: RULES.threads(f"write_scores/{target.stem}")
        resources:
            **RULES.resources(f"write_scores/{target.stem}"),
        params:
            stem=target.stem,
            fingerprint=target.folder,
        shell:
            RULES.command("write_scores", "params.stem")
