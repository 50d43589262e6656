# snakemake --profile workflow/profiles/slurm [--use-conda]
# Site details belong here, never in the rules. docs/cluster.md has the measurements behind the requests.
executor: slurm
jobs: 50
retries: 3                    # a job that was cancelled or ran out of time carries on where it stopped
rerun-incomplete: true
latency-wait: 30              # seconds that a shared file system may take to show an output
slurm-status-command: squeue  # sacct never sees a job end on a cluster without accounting

default-resources:
  mem_mb: 2000
  runtime: 30                 # minutes
  # slurm_partition: NAME
  # slurm_account: NAME

# Without GPUs, delete the gpu entries. If they have a partition of their own, add slurm_partition beside them.
set-resources:
  prepare: {mem_mb: 4000, runtime: 120}  # AMASS is the largest
  import_weights: {mem_mb: 3000}
  summarise: {mem_mb: 4000}
  train:
    gpu: 1
    mem_mb: 6000
    runtime: 480
  measure:
    gpu: 1
    mem_mb: 4000
    runtime: 480
  audit: {gpu: 1, mem_mb: 4000, runtime: 480}
  transfer: {gpu: 1, mem_mb: 4000}
  illustrate: {gpu: 1, mem_mb: 3000}
  interpret: {gpu: 1, mem_mb: 3000}
