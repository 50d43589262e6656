"""Runs the real workflow in a scratch folder."""

import subprocess
import sys
from pathlib import Path

import yaml

SNAKEFILE = Path(__file__).parents[1] / "Snakefile"


def snakemake(folder, config=None, *arguments, succeeds=True):
    """Returns all that it printed."""
    if config is not None:
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "snakemake", "--cores", "2", "--snakefile", SNAKEFILE, *arguments]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


def results(folder):
    """When each result was written. Logs are not results."""
    files = (path for path in (folder / "results").rglob("*.*") if path.is_file() and "logs" not in path.parts)
    return {str(path.relative_to(folder)): path.stat().st_mtime_ns for path in files}
