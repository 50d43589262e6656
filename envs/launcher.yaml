# Snakemake and conda, for `snakemake --use-conda`. Snakemake is not on conda-forge, so it comes from pip.
channels: [conda-forge]
dependencies:
  - python=3.12
  - conda>=25.9
  - pip
  - pip: ["snakemake[reports]==9.27.2", "snakemake-executor-plugin-slurm==2.8.0", "pydantic>=2.8"]
