TABLE = "results/{dataset}/tables/{item}"
FIGURE = "results/{dataset}/figures/{item}"
ENDINGS = {"tables": (".tex", ".html", ".csv"), "figures": (".pdf", ".png")}
ITEM_FILES = [
    f"results/{dataset}/{kind}/{item}{ending}"
    for dataset in plan.studies
    for kind, endings in ENDINGS.items()
    for item in plan.items(dataset, kind)
    for ending in endings
]


def illustrations(dataset):
    return [ILLUSTRATION.format(**vars(run)) for run in plan.shown(dataset)]


def item_files(w):
    """What a table or figure reads besides the summary."""
    if w.item not in plan.items(w.dataset, "tables") + plan.items(w.dataset, "figures"):
        raise WorkflowError(f"this config gives no {w.item} on {w.dataset}. results/README.md lists the items.")
    if ITEMS[w.item].reads == "interpretation":
        return [INTERPRETATION.format(**vars(plan.interpreted(w.dataset)))]
    if ITEMS[w.item].reads == "audit":
        return [f"{RUN.format(**vars(run))}/{name}" for run in plan.shown(w.dataset) for name in AUDIT_FILES]
    records = [path for path in RECORDS if path.startswith(f"results/{w.dataset}/")]
    return {"records": records, "illustrations": illustrations(w.dataset), "": []}[ITEMS[w.item].reads]


def item_params(stage):
    return {
        "settings": settings(stage, lambda w: plan.item(w.dataset, w.item) | {"files": item_files(w)}),
        "heading": lambda w: heading(w.dataset, w.item),
        "dataset": lambda w: described(w.dataset).title,
    }


def captioned(path, kind):
    return report(path, caption="../captions/item.rst", category="{dataset}", subcategory=kind)


rule tabulate:
    input:
        item_files,
        "results/provenance.json",
        summary="results/summary.csv",
    output:
        captioned(TABLE + ".csv", "Tables"),
        TABLE + ".html",
        tex=TABLE + ".tex",
    log:
        "results/logs/tabulate/{dataset}.{item}.log",
    conda:
        ENVIRONMENT
    params:
        **item_params("tabulate"),
    shell:
        JOB + "tabulate summary={input.summary:q} tex={output.tex:q}"


rule draw:
    input:
        item_files,
        summary="results/summary.csv",
    output:
        captioned(FIGURE + ".png", "Figures"),
        pdf=FIGURE + ".pdf",
    log:
        "results/logs/draw/{dataset}.{item}.log",
    conda:
        ENVIRONMENT
    params:
        **item_params("draw"),
    shell:
        JOB + "draw summary={input.summary:q} pdf={output.pdf:q}"


rule write_report:
    input:
        ITEM_FILES,
        [illustrations(dataset) for dataset in plan.studies],
        "results/provenance.json",
        "results/summary.csv",
    output:
        tex="results/report.tex",
        html=report("results/report.html", caption="../captions/report.rst", category="Report"),
    log:
        "results/logs/write_report.log",
    conda:
        ENVIRONMENT
    params:
        settings=settings("write_report", lambda w: plan.report() | {"illustrations": {d: illustrations(d) for d in plan.studies}}),
    shell:
        JOB + "write_report tex={output.tex:q} html={output.html:q}"


rule compile_report:
    input:
        ITEM_FILES,
        tex="results/report.tex",
    output:
        "results/report.pdf",
    log:
        "results/logs/compile_report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=settings("compile_report", lambda w: {}),
    shell:
        JOB + "compile_report tex={input.tex:q} pdf={output:q}"
