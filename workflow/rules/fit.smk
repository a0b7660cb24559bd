rule fit_chunks:
    input:
        SELECTED,
        STORE,
    output:
        done=PLAN.marker(FIT_FOLDER, "fit_chunks", "{batch}"),
    log:
        RULES.log("fit_chunks", "{stem}.{batch}.{key}"),
    conda:
        ENVIRONMENT
    threads: RULES.threads("fit_chunks")
    resources:
        **RULES.resources("fit_chunks"),
    shell:
        RULES.command("fit_chunks", "wildcards.stem", "wildcards.batch")


rule stack_chunks:
    input:
        RULES.chunk_fits,
    output:
        done=PLAN.marker(FIT_FOLDER, "stack_chunks", "{batch}"),
    log:
        RULES.log("stack_chunks", "{stem}.{batch}.{key}"),
    localrule: RULES.is_local("stack_chunks")
    conda:
        ENVIRONMENT
    threads: RULES.threads("stack_chunks")
    resources:
        **RULES.resources("stack_chunks"),
    shell:
        RULES.command("stack_chunks", "wildcards.stem", "wildcards.batch")


rule fit_genome:
    input:
        SELECTED,
        STORE,
        RULES.previous_link,
    output:
        done=PLAN.marker(FIT_FOLDER, "fit_genome", "{batch}.{link}"),
    log:
        RULES.log("fit_genome", "{stem}.{batch}.{link}.{key}"),
    conda:
        ENVIRONMENT
    threads: RULES.threads("fit_genome")
    resources:
        **RULES.resources("fit_genome"),
    shell:
        RULES.command("fit_genome", "wildcards.stem", "wildcards.batch", "wildcards.link")


# One rule per model, as each has its own traits, and one job writes them all.
for model in PLAN.genome_wide_models:

    rule:
        name:
            f"write_model_{identifier(model.stem)}"
        input:
            PLAN.fitted(model),
        output:
            PLAN.model_tables(model),
            done=PLAN.marker(model.folder, "write_model"),
        log:
            RULES.log("write_model", model.stem),
        localrule: RULES.is_local(f"write_model/{model.stem}")
        conda:
            ENVIRONMENT
        threads: RULES.threads(f"write_model/{model.stem}")
        resources:
            **RULES.resources(f"write_model/{model.stem}"),
        params:
            stem=model.stem,
            fingerprint=model.folder,
        shell:
            RULES.command("write_model", "params.stem")
