EXPORT = RULES.step("pgs_catalog")


# It runs only on demand: snakemake pgs_catalog
rule pgs_catalog:
    input:
        [
            RULES.earlier("write_model", PLAN.trait_tables(model, "weights"))
            for model in PLAN.weighted_models
        ],
        [RULES.made("write_model", model.stem) for model in PLAN.weighted_models],
        gwas_weights(PLAN.gwas),
    output:
        [PLAN.scoring_files(model) for model in PLAN.weighted_models + PLAN.gwas],
        work=directory(EXPORT.folder),
    log:
        EXPORT.log,
    benchmark:
        EXPORT.benchmark
    localrule: EXPORT.is_local
    conda:
        ENVIRONMENT
    threads: EXPORT.threads
    resources:
        **EXPORT.resources,
    params:
        **EXPORT.params,
    shell:
        COMMAND
