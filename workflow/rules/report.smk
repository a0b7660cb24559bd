report: "../report/workflow.rst"


AGGREGATE = RULES.step("aggregate_r2")
REPORT = RULES.step("write_report")


rule aggregate_r2:
    input:
        work_before("aggregate_r2"),
    output:
        PLAN.tables(),
        PLAN.combining_tables(),
        work=directory(AGGREGATE.folder),
    log:
        AGGREGATE.log,
    benchmark:
        AGGREGATE.benchmark
    localrule: AGGREGATE.is_local
    conda:
        ENVIRONMENT
    threads: AGGREGATE.threads
    resources:
        **AGGREGATE.resources,
    params:
        **AGGREGATE.params,
    shell:
        COMMAND


rule write_report:
    input:
        work_before("write_report"),
        [
            report(
                path,
                caption="../report/table.rst",
                category="Tables",
                labels={"table": f"{table.name}.tsv", "content": table.caption},
            )
            for table, path in zip(RUN_TABLES, RULES.earlier("aggregate_r2", PLAN.tables()))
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
            for stem in PLAN.figures.values()
        ],
        page=report(
            PLAN.path("report.html"),
            caption="../report/page.rst",
            category="Answer",
            labels={"page": "report.html"},
        ),
        gain_curve=[PLAN.path(GAIN_CURVE)] if "plan_crosses" in PLAN.stages else [],
        ranking=PLAN.path("ranking.xlsx"),
        work=directory(REPORT.folder),
    log:
        REPORT.log,
    benchmark:
        REPORT.benchmark
    localrule: REPORT.is_local
    conda:
        ENVIRONMENT
    threads: REPORT.threads
    resources:
        **REPORT.resources,
    params:
        **REPORT.params,
    shell:
        COMMAND
