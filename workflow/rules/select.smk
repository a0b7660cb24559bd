rule select_subset:
    input:
        STORE,
    output:
        samples=PLAN.path("selection/samples.tsv"),
        variants=PLAN.path("selection/variants.tsv"),
        done=PLAN.marker(PLAN.selection_folder, "select_subset"),
    log:
        RULES.log("select_subset"),
    localrule: RULES.is_local("select_subset")
    conda:
        ENVIRONMENT
    threads: RULES.threads("select_subset")
    resources:
        **RULES.resources("select_subset"),
    params:
        fingerprint=PLAN.selection_folder,
    shell:
        RULES.command("select_subset")


rule check_relatives:
    input:
        SELECTED,
        STORE,
    output:
        done=PLAN.marker(PLAN.selection_folder, "check_relatives"),
    log:
        RULES.log("check_relatives"),
    localrule: RULES.is_local("check_relatives")
    conda:
        ENVIRONMENT
    threads: RULES.threads("check_relatives")
    resources:
        **RULES.resources("check_relatives"),
    shell:
        RULES.command("check_relatives")
