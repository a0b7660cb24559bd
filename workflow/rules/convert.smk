# The store is never a declared output: Snakemake would delete it, and others may be reading it.


rule init_store:
    output:
        done=PLAN.marker(PLAN.store_folder, "init_store"),
    log:
        RULES.log("init_store"),
    localrule: RULES.is_local("init_store")
    conda:
        ENVIRONMENT
    threads: RULES.threads("init_store")
    resources:
        **RULES.resources("init_store"),
    shell:
        RULES.command("init_store")


rule convert_partition:
    input:
        rules.init_store.output,
    output:
        done=PLAN.marker(PLAN.store_folder, "convert_partition", "{batch}"),
    log:
        RULES.log("convert_partition", "{batch}"),
    conda:
        ENVIRONMENT
    threads: RULES.threads("convert_partition")
    resources:
        **RULES.resources("convert_partition"),
    shell:
        RULES.command("convert_partition", "wildcards.batch")


rule finalise_store:
    input:
        PLAN.batches(PLAN.store_folder, "convert_partition"),
    output:
        done=PLAN.marker(PLAN.store_folder, "finalise_store"),
    log:
        RULES.log("finalise_store"),
    localrule: RULES.is_local("finalise_store")
    conda:
        ENVIRONMENT
    threads: RULES.threads("finalise_store")
    resources:
        **RULES.resources("finalise_store"),
    shell:
        RULES.command("finalise_store")
