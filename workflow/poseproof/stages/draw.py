"""Draw one figure as PDF and PNG."""

from pathlib import Path

from poseproof.files import atomic
from poseproof.report.figures import FIGURES
from poseproof.report.summary import read_summary


def run(summary: Path, pdf: Path, png: Path, dataset: str, figure: str) -> None:
    drawn = FIGURES[figure](read_summary(summary, dataset))
    for path in (pdf, png):
        with atomic(path) as scratch:
            drawn.savefig(scratch, dpi=150)
