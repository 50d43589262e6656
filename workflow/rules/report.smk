TABLE = "results/{dataset}/tables/{table}"
FIGURE = "results/{dataset}/figures/{figure}"
ITEMS = [
    *(TABLE.format(dataset=d, table=table) + ".tex" for d in plan.studies for table in plan.tables(d)),
    *(FIGURE.format(dataset=d, figure=figure) + ".pdf" for d in plan.studies for figure in plan.figures(d)),
]


rule tabulate:
    input:
        "results/summary.csv",
    output:
        tex=TABLE + ".tex",
        csv=TABLE + ".csv",
    log:
        "results/logs/tabulate/{dataset}.{table}.log",
    conda:
        ENVIRONMENT
    params:
        settings=settings(lambda w: {**w, "epsilons": plan.epsilons(w.dataset)}),
    shell:
        JOB + "tabulate summary={input:q} tex={output.tex:q} csv={output.csv:q}"


rule draw:
    input:
        "results/summary.csv",
    output:
        pdf=FIGURE + ".pdf",
        png=FIGURE + ".png",
    log:
        "results/logs/draw/{dataset}.{figure}.log",
    conda:
        ENVIRONMENT
    params:
        settings=settings(lambda w: {**w}),
    shell:
        JOB + "draw summary={input:q} pdf={output.pdf:q} png={output.png:q}"


rule write_report:
    input:
        ITEMS,
        provenance="results/provenance.json",
    output:
        "results/report.tex",
    log:
        "results/logs/write_report.log",
    conda:
        ENVIRONMENT
    params:
        settings=settings(lambda w: plan.report()),
    shell:
        JOB + "write_report provenance={input.provenance:q} tex={output:q}"


rule compile_report:
    input:
        ITEMS,
        tex="results/report.tex",
    output:
        "results/report.pdf",
    log:
        "results/logs/compile_report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=settings(lambda w: {}),
    shell:
        JOB + "compile_report tex={input.tex:q} pdf={output:q}"
