rule train:
    input:
        ancient(CHECKED),
        parts=lambda w: [part["file"] for part in plan.training(w.dataset, w.model, int(w.seed))["parts"].values()],
        clips=CLIPS,
    output:
        WEIGHTS,
    log:
        "results/logs/train/{dataset}.{model}.seed{seed}.log",
        losses="results/{dataset}/models/{model}/seed{seed}/losses.csv",  # a log outlives a failed job
    benchmark:
        "results/logs/train/{dataset}.{model}.seed{seed}.tsv"
    conda:
        ENVIRONMENT
    threads: network_threads
    params:
        settings=settings("train", lambda w: plan.training(w.dataset, w.model, int(w.seed))),
    shell:
        JOB + "train clips={input.clips:q} {input.parts:q} -- weights={output:q} losses={log.losses:q}"
