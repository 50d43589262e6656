"""Write one table as LaTeX and CSV."""

from collections.abc import Sequence
from pathlib import Path

from poseproof.files import atomic, write_text
from poseproof.report.latex import render
from poseproof.report.summary import read_summary
from poseproof.report.tables import action_table, attack_table


def run(summary: Path, tex: Path, csv: Path, dataset: str, table: str, epsilons: Sequence[float]) -> None:
    rows = read_summary(summary, dataset)
    made = attack_table(rows, epsilons) if table == "attacks" else action_table(rows, second_scoring=table != "actions")
    with atomic(csv) as scratch:
        made.values.to_csv(scratch, index=False, float_format="%.6g")
    write_text(tex, render("table.tex", table=made))
