"""`poseproof run`."""

import os
import sys
from argparse import Namespace

from poseproof.cli.project import PROJECT

PLACING = ("--profile", "--executor", "-e", "--jobs", "-j", "--cores", "-c")  # they say themselves what cores to use


def run(options: Namespace) -> None:
    """Snakemake takes this process over, and with it the signals and the exit status."""
    given: list[str] = options.snakemake
    cores = [] if any(argument.startswith(PLACING) for argument in given) else ["--cores", "all"]
    quiet = [] if {"-n", "--dry-run", "--dryrun"} & set(given) else ["--quiet", "rules"]
    ours = [*quiet, "--rerun-incomplete", *cores, "--snakefile", str(PROJECT / "Snakefile")]
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *ours, *given])
