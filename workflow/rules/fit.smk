CHUNKS = RULES.step("fit_chunks", "{stem}", wildcards=["batch"])
STACK = RULES.step("stack_chunks", "{stem}", wildcards=["batch"])
GENOME = RULES.step("fit_genome", "{stem}", wildcards=["batch", "link"])


rule fit_chunks:
    input:
        store=finished_store,
        study=study,
    output:
        work=directory(CHUNKS.folder),
    log:
        CHUNKS.log,
    benchmark:
        CHUNKS.benchmark
    conda:
        ENVIRONMENT
    threads: CHUNKS.threads
    resources:
        **CHUNKS.resources,
        dask_clusters=dask_clusters,
    params:
        **CHUNKS.params,
    shell:
        COMMAND


rule stack_chunks:
    input:
        study=study,
        fits=chunk_fits,
    output:
        work=directory(STACK.folder),
    log:
        STACK.log,
    benchmark:
        STACK.benchmark
    localrule: STACK.is_local
    conda:
        ENVIRONMENT
    threads: STACK.threads
    resources:
        **STACK.resources,
    params:
        **STACK.params,
    shell:
        COMMAND


if "relate_samples" in PLAN.stages:
    RELATE = RULES.step("relate_samples", wildcards=["batch"])

    rule relate_samples:
        input:
            store=finished_store,
            selection=RULES.made("select_subset"),
        output:
            work=directory(RELATE.folder),
        log:
            RELATE.log,
        benchmark:
            RELATE.benchmark
        conda:
            ENVIRONMENT
        threads: RELATE.threads
        resources:
            **RELATE.resources,
        params:
            **RELATE.params,
        shell:
            COMMAND


if "relate_pedigree" in PLAN.stages:
    PEDIGREE = RULES.step("relate_pedigree")

    rule relate_pedigree:
        input:
            store=finished_store,
            study=study,
            kinship=RULES.made("relate_samples"),
        output:
            parentage=PLAN.path("selection/parentage.tsv"),
            work=directory(PEDIGREE.folder),
        log:
            PEDIGREE.log,
        benchmark:
            PEDIGREE.benchmark
        localrule: PEDIGREE.is_local
        conda:
            ENVIRONMENT
        threads: PEDIGREE.threads
        resources:
            **PEDIGREE.resources,
        params:
            **PEDIGREE.params,
        shell:
            COMMAND


for stage in PLAN.stages_of("sum_scores"):
    SUM = RULES.step("sum_scores", stage.stem)

    rule:
        name:
            SUM.name
        input:
            store=finished_store,
            selection=RULES.made("select_subset"),
            gwas=gwas_weights(PLAN.scorers_under(PLAN.model(stage.stem))),
            scores=SUM.user_files,
        output:
            work=directory(SUM.folder),
        log:
            SUM.log,
        benchmark:
            SUM.benchmark
        localrule: SUM.is_local
        conda:
            ENVIRONMENT
        threads: SUM.threads
        resources:
            **SUM.resources,
        params:
            **SUM.params,
        shell:
            COMMAND


# A long fit is a chain of jobs. Only the last link's folder holds results.
rule fit_genome:
    input:
        store=finished_store,
        study=study,
        kinship=relationships,
        pedigree=single_step,
        scores=summed_scores,
        previous=previous_link,
    output:
        work=directory(GENOME.folder),
    log:
        GENOME.log,
    benchmark:
        GENOME.benchmark
    conda:
        ENVIRONMENT
    threads: GENOME.threads
    resources:
        **GENOME.resources,
    params:
        **GENOME.params,
    shell:
        COMMAND


# One rule per model, as each has its own traits, and one job writes them all.
for model in PLAN.predicting_models:
    WRITE = RULES.step("write_model", model.stem)

    rule:
        name:
            WRITE.name
        input:
            store=finished_store,
            study=study,
            pedigree=single_step,
            kinship=RULES.made("relate_samples") if PLAN.has_hybrids else [],
            fits=RULES.made(model.last_step, model.stem),
        output:
            tables=PLAN.model_tables(model),
            saved=[directory(PLAN.path("models", model.stem))] if model.is_saved else [],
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
