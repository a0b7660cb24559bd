rule write_report:
    input:
        rules.aggregate_r2.output,
        rules.check_relatives.output,
        MODEL_TABLES,
    output:
        page=PLAN.path("report.html"),
        done=PLAN.marker(PLAN.results_folder, "write_report"),
    log:
        RULES.log("write_report"),
    localrule: RULES.is_local("write_report")
    conda:
        ENVIRONMENT
    threads: RULES.threads("write_report")
    resources:
        **RULES.resources("write_report"),
    params:
        fingerprint=PLAN.results_folder,
    shell:
        RULES.command("write_report")
