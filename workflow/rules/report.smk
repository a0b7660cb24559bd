report: "../report/workflow.rst"


FITTED_TRAITS = {trait for model in PLAN.models.values() for trait in model.traits}


rule write_report:
    input:
        rules.aggregate_r2.output.done,
        rules.check_relatives.output,
        MODEL_TABLES,
        [
            report(
                path,
                caption=f"../report/{path.stem}.rst",
                category="Tables",
                labels={"table": path.name},
            )
            for path in PLAN.r2_tables()
        ],
    output:
        # Not all of figures/: Snakemake empties an output folder, and users keep files there.
        [
            report(
                directory(PLAN.path("figures", stem)),
                patterns=["{figure}.svg"],
                caption="../report/figure.rst",
                category="Figures",
                subcategory=stem,
                labels={"figure": "{figure}"},
            )
            for trait, stem in PLAN.trait_stems.items()
            if trait in FITTED_TRAITS
        ],
        page=report(
            PLAN.path("report.html"),
            caption="../report/page.rst",
            category="Answer",
            labels={"page": "report.html"},
        ),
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
