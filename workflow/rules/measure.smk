def weights_file(w):
    if w.weights in (IMPORTED, UNTRAINED):
        return IMPORTED_WEIGHTS if w.weights == IMPORTED else []
    return WEIGHTS.format(dataset=home_of(w.dataset), model=w.model, seed=w.weights.removeprefix("seed"))


RECORDS = [
    f"{RUN.format(**vars(run))}/{family}.parquet" for run in plan.runs for family in plan.experiments(run.dataset)
]


rule measure:
    input:
        ancient(CHECKED),
        clips=CLIPS,
        weights=weights_file,
    output:
        RUN + "/{family}.parquet",
    log:
        "results/logs/measure/{dataset}.{model}.{weights}.{family}.log",
    benchmark:
        "results/logs/measure/{dataset}.{model}.{weights}.{family}.tsv"
    conda:
        ENVIRONMENT
    threads: network_threads
    params:
        settings=settings("measure", lambda w: plan.measurement(w.dataset, w.model, w.family)),
    shell:
        JOB + "measure clips={input.clips:q} weights={input.weights:q} -- records={output:q}"


rule illustrate:
    input:
        ancient(CHECKED),
        clips=CLIPS,
        weights=weights_file,
    output:
        ILLUSTRATION,
    log:
        "results/logs/illustrate/{dataset}.{model}.{weights}.log",
    benchmark:
        "results/logs/illustrate/{dataset}.{model}.{weights}.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=settings("illustrate", lambda w: {"model": w.model, "protocol": plan.studies[w.dataset].protocol}),
    shell:
        JOB + "illustrate clips={input.clips:q} weights={input.weights:q} -- illustration={output:q}"


rule interpret:
    input:
        ancient(CHECKED),
        clips=CLIPS,
        weights=weights_file,
    output:
        INTERPRETATION,
    log:
        "results/logs/interpret/{dataset}.{model}.{weights}.log",
    benchmark:
        "results/logs/interpret/{dataset}.{model}.{weights}.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=settings("interpret", lambda w: {"model": w.model, "protocol": plan.studies[w.dataset].protocol}),
    shell:
        JOB + "interpret clips={input.clips:q} weights={input.weights:q} -- interpretation={output:q}"


rule summarise:
    input:
        ancient(CHECKED),
        RECORDS,
    output:
        summary="results/summary.csv",
        provenance="results/provenance.json",
    log:
        "results/logs/summarise.log",
    conda:
        ENVIRONMENT
    params:
        settings=settings("summarise", lambda w: {"records": RECORDS}),
    shell:
        JOB + "summarise summary={output.summary:q} provenance={output.provenance:q}"
