# Everything that the user supplies is read and checked here. These rules write no result.


rule download:
    output:
        "cache/downloads/{file}",
    log:
        "results/logs/download/{file}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=settings("download", lambda w: plan.download(w.file)),
    shell:
        JOB + "download output={output:q}"


rule prepare:
    input:
        lambda w: plan.raw_files(w.dataset),
    output:
        CLIPS,
    log:
        "results/logs/prepare/{dataset}.log",
    benchmark:
        "results/logs/prepare/{dataset}.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=settings("prepare", lambda w: plan.preparation(w.dataset)),
    shell:
        JOB + "prepare clips={output:q}"


rule import_weights:
    input:
        lambda w: list(plan.run(w.dataset, w.model, IMPORTED).files.values()),
        clips=CLIPS,
    output:
        IMPORTED_WEIGHTS,
    log:
        "results/logs/import_weights/{dataset}.{model}.log",
    conda:
        ENVIRONMENT
    params:
        settings=settings("import_weights", lambda w: plan.importing(w.dataset, w.model)),
    shell:
        JOB + "import_weights clips={input.clips:q} weights={output:q}"


rule vet:
    input:
        CLIPS,
    output:
        VETTED,
    log:
        "results/logs/vet/{dataset}.{model}.log",
    conda:
        ENVIRONMENT
    params:
        settings=settings("vet", lambda w: {"model": w.model}),
    shell:
        JOB + "vet clips={input:q} passed={output:q}"


VETTED_MODELS = [
    VETTED.format(dataset=home_of(run.dataset), model=run.model)
    for run in plan.runs
    if run.trained and plan.config.own(run.model)
]


def given_models(wildcards):
    """With --keep-going, one model's bad checkpoint or code must not hold up the others."""
    if workflow.execution_settings and workflow.execution_settings.keep_going:
        return []
    return [IMPORTED_WEIGHTS.format(**vars(run)) for run in plan.runs if run.weights == IMPORTED] + VETTED_MODELS


# Every job that writes a result waits for this one, through an ancient() input that reruns nothing.
# While it is due, Snakemake overlooks changes to the jobs behind it. After a checkpoint, it looks at them again.
checkpoint check:
    input:
        expand(CLIPS, dataset=plan.studies),
        given_models,
    output:
        CHECKED,
    log:
        "results/logs/check.log",
    conda:
        ENVIRONMENT
    params:
        settings=settings("check", lambda w: {"datasets": {CLIPS.format(dataset=d): plan.needs(d) for d in plan.studies}}),
    shell:
        JOB + "check passed={output:q}"
