AUDIT_FILES = ("audit.parquet", "transfer.parquet")


def sources(w):
    """Each model's worst attack, for the others to be tried on."""
    return {run.model: RUN.format(**vars(run)) + "/offsets.safetensors" for run in plan.shown(w.dataset)}


rule audit:
    input:
        ancient(CHECKED),
        clips=CLIPS,
        weights=weights_file,
    output:
        findings=RUN + "/audit.parquet",
        offsets=RUN + "/offsets.safetensors",
    log:
        "results/logs/audit/{dataset}.{model}.{weights}.log",
    benchmark:
        "results/logs/audit/{dataset}.{model}.{weights}.tsv"
    conda:
        ENVIRONMENT
    threads: network_threads
    params:
        settings=settings("audit", lambda w: plan.auditing(w.dataset, w.model)),
    shell:
        JOB + "audit clips={input.clips:q} weights={input.weights:q} -- findings={output.findings:q} offsets={output.offsets:q}"


rule transfer:
    input:
        clips=CLIPS,
        weights=weights_file,
        sources=lambda w: list(sources(w).values()),
    output:
        RUN + "/transfer.parquet",
    log:
        "results/logs/transfer/{dataset}.{model}.{weights}.log",
    conda:
        ENVIRONMENT
    params:
        settings=settings("transfer", lambda w: plan.auditing(w.dataset, w.model) | {"sources": sources(w)}),
    shell:
        JOB + "transfer clips={input.clips:q} weights={input.weights:q} {input.sources:q} -- findings={output:q}"
