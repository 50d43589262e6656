"""What makes Snakemake rerun a job besides its inputs and settings. The Snakefile reads it."""

import hashlib
from pathlib import Path
from typing import Any

from poseproof.config import OwnStudy
from poseproof.data import catalog
from poseproof.fingerprint import fingerprint
from poseproof.models import registry
from poseproof.models.own.source import source_fingerprint
from poseproof.plan import Plan
from poseproof.report.items import ITEMS

COSTLY = ("train", "measure", "illustrate", "interpret", "audit", "transfer")
# A costly job takes from these tables only what its settings and its own roots already say.
TABLES = ("MODELS", "OWN_MODEL", "DATASETS")


def code_of(plan: Plan, stage: str, dataset: str = "", model: str = "", item: str = "", **_: str) -> dict[str, Any]:
    """The fingerprint of a job's code, with the modules that it imports by name; and how to build a user's model."""
    roots, study, own = [f"stages.{stage}:run"], plan.studies.get(dataset), plan.config.own(model)
    if model:
        info = registry.described(model)
        roots += [f"models.{info.factory}", *(registry.DEFENCES[defence] for defence in info.defences)]
        roots += [registry.FOLLOWING] if isinstance(study, OwnStudy) else []
    if item:
        roots.append(f"report.{ITEMS[item].maker}")
    elif dataset:
        roots.append(f"data.{catalog.described(dataset).module}:{'read' if stage == 'prepare' else 'targets'}")
    code = fingerprint(*roots, opaque=TABLES if stage in COSTLY else ())
    if stage == "prepare" and isinstance(study, OwnStudy):
        code += _inventory(Path(study.path or "").expanduser())
    return {"code": code + source_fingerprint(own.factory), "own": own.building} if own else {"code": code}


def _inventory(folder: Path) -> str:
    """As inputs, a recording that an older file replaces would go unnoticed."""
    files = catalog.OWN_DATASET.files(folder)
    entries = [(str(file), (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
    return hashlib.sha256(ascii(entries).encode()).hexdigest()[:16]
