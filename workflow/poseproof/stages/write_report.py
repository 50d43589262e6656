"""Write the LaTeX document that gathers the tables and figures."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from poseproof.data.catalog import DATASETS
from poseproof.files import write_text
from poseproof.models.registry import MODELS
from poseproof.report.latex import render


def run(provenance: Path, tex: Path, sections: Sequence[Mapping[str, Any]], left_out: Sequence[str]) -> None:
    facts = json.loads(provenance.read_text(encoding="utf-8"))
    text = render("report.tex", sections=sections, left_out=left_out, facts=facts, datasets=DATASETS, models=MODELS)
    write_text(tex, text)
