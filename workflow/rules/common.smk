# The plan, the command that every rule runs, and what the user reads first and last.
import json
import os
import shutil
import sys
import time

sys.path.insert(0, str(Path(workflow.basedir, "workflow")))

import poseproof
from poseproof.data.catalog import described
from poseproof.errors import PoseproofError
from poseproof.jobs import RECOMPUTE
from poseproof.plan import WEIGHTS, Plan
from poseproof.report.items import ITEMS, heading
from poseproof.runs import IMPORTED, UNTRAINED, home_of
from poseproof.triggers import code_of

try:
    plan = Plan(config)
except PoseproofError as error:
    sys.exit(f"poseproof: {error}")

STARTED = time.time()
CLIPS = "cache/{dataset}/clips.safetensors"
IMPORTED_WEIGHTS = "cache/{dataset}/imported/{model}.safetensors"
VETTED = "cache/{dataset}/vetted/{model}.txt"
CHECKED = "cache/checked.txt"
RUN = "results/{dataset}/models/{model}/{weights}"
ILLUSTRATION = RUN + "/illustration.safetensors"
INTERPRETATION = RUN + "/interpretation.safetensors"
REPORT = "results/report.pdf" if shutil.which("pdflatex") else "results/report.tex"

ENVIRONMENT = str(Path(plan.config.conda_env or f"{workflow.basedir}/envs/poseproof.yaml").expanduser().absolute())
USES_CONDA = any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)
PYTHON = "python" if USES_CONDA else sys.executable
SCRIPT = str(Path(poseproof.__file__).with_name("job.py"))
DEVICE = plan.config.device  # not a parameter, so that changing it reruns nothing
# A costly job names its outputs after "--", and is then keyed to its inputs' content: see poseproof/jobs.py.
JOB = "{PYTHON:q} -P {SCRIPT:q} {log[0]:q} {params.settings:q} {DEVICE} "


wildcard_constraints:
    dataset="|".join(plan.studies),
    model="[^/]+",
    weights="[^/]+",
    family="clean|published|attacks|momentum|sweeps",
    item="[^/.]+",
    seed=r"\d+",


def settings(stage, of):
    """A job's settings and the fingerprint of its code, as one parameter. Snakemake reruns the job when it changes."""
    return lambda w: json.dumps(of(w) | code_of(plan, stage, **w))


def network_threads(wildcards):
    """The sample's small batches gain more from running side by side."""
    return 1 if wildcards.dataset == "sample" else 4


if workflow.is_main_process:
    print(plan.announcement(), file=sys.stderr)
    if not REPORT.endswith(".pdf"):
        print("There will be no results/report.pdf: install pdflatex (TeX Live) for it.", file=sys.stderr)


onstart:
    if workflow.dag_settings.forceall or workflow.dag_settings.forcerun or workflow.dag_settings.forcetargets:
        os.environ[RECOMPUTE] = "1"


onerror:
    for file in sorted(Path("results/logs").rglob("*.log")):
        _, found, message = file.read_text(encoding="utf-8").rpartition("poseproof: ")
        if found and file.stat().st_mtime >= STARTED:
            print(f"\n{found}{message}(The log is {file}.)", file=sys.stderr)


onsuccess:
    if Path(REPORT).exists():
        print(f"The report is {REPORT} and results/report.html; the numbers are in results/summary.csv.", file=sys.stderr)
