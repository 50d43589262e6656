"""What the PDF and the web page both open with: the findings, and where each of the papers' items is."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from poseproof.constants import BASELINE
from poseproof.data.catalog import DATASETS
from poseproof.models.registry import described
from poseproof.report.items import ITEMS, heading
from poseproof.report.layout import number
from poseproof.report.papers import CAUSES, read_list
from poseproof.report.reproduction import table_verdict
from poseproof.report.results import Results
from poseproof.report.tables import overall_means
from poseproof.robustness.conditions import ATTACKS, BUDGETED


def findings(results: Results, names: Sequence[str]) -> Iterator[str]:
    summary, tables = results.summary, results.folder / results.dataset / "tables"
    clean = overall_means(summary[summary.condition == "clean"]).set_index("model").mpjpe_mm
    networks = [model for model in clean.index if described(model).has_weights]
    yield f"The lowest mean error is {number(clean.min())} mm, of {results.titles[str(clean.idxmin())]}."
    if networks and BASELINE in clean:
        beat = (clean[networks] < clean[BASELINE]).sum()
        yield f"{beat} of {len(networks)} networks beat forecasting no motion, which has {number(clean[BASELINE])} mm."
    attacked = summary[
        summary.method.isin(set(BUDGETED) - {"fgsm"}) & (summary.variant == "") & summary.model.isin(networks)
    ]
    if len(attacked):
        means = overall_means(attacked[attacked.level == attacked.level.max()], "method")
        worst, methods = means.groupby("model").mpjpe_mm.max(), " and ".join(ATTACKS[m] for m in means.method.unique())
        yield (
            f"Under {methods} at ε = {attacked.level.max():g}, the networks' errors run from {number(worst.min())} mm "
            f"({results.titles[str(worst.idxmin())]}) to {number(worst.max())} ({results.titles[str(worst.idxmax())]})."
        )
    if "leaderboard" in names:
        board = (
            pd.read_csv(tables / "leaderboard.csv", keep_default_na=False).query("threat == 'linf'").set_index("model")
        )
        worst = board.worst_mm.astype(float)
        safe = [results.titles[model] for model in networks if worst[model] < worst[BASELINE]]
        yield (
            f"In the audit at {board.budget.iloc[0]}, forecasting no motion has a worst-case error of "
            f"{number(worst[BASELINE])} mm. Networks that do better: {', '.join(safe) or 'none'}."
        )
        if flagged := [results.titles[str(model)] for model in board.index[board["flags"] != ""]]:
            yield f"The audit's self-checks flag {', '.join(flagged)}; their true worst case may be higher."
    if "claims" in names:
        yield from (f"{claim}." for claim in pd.read_csv(tables / "claims.csv").claim.unique())
    if "reproduction" in names:
        for table, cells in pd.read_csv(tables / "reproduction.csv").groupby("table", sort=False):
            rows = cells.drop_duplicates("model")
            counts = ", ".join(f"{count} {verdict}" for verdict, count in rows.verdict.value_counts().items())
            yield f"{table}: {table_verdict(rows.verdict)} (rows: {counts})."


def contents(sections: Sequence[Mapping[str, Any]]) -> list[dict[str, str]]:
    """Each of the papers' items: whether this run has it, and if not, what it needs."""
    made, entries = {section["dataset"]: section["names"] for section in sections}, []
    for name, item in ITEMS.items():
        for dataset, label in item.numbers.items():
            info = DATASETS[dataset]
            if dataset not in made:
                needs = f"{info.title} in {info.folder}"
            else:
                needs = "" if name in made[dataset] else f"{item.needs} in the config"
            entries.append({"number": label, "title": item.title, "name": name, "dataset": dataset, "needs": needs})
    return sorted(
        entries,
        key=lambda entry: (
            entry["number"][0] != "C",
            "Figure" in entry["number"],
            entry["number"].replace("Tables", "Table"),
        ),
    )


def overview(folder: Path, sections: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The values that the report's templates take."""
    parts = []
    for section in sections:
        results = Results(folder, section["dataset"])
        parts.append(
            {
                **section,
                "info": results.info,
                "runs": [facts for facts in results.facts if facts["family"] == "clean"],
                "inapplicable": sorted({name for facts in results.facts for name in facts.get("inapplicable", ())}),
                "findings": list(findings(results, section["names"])),
                "parts": [(name, ITEMS[name].kind, heading(results.dataset, name)) for name in section["names"]],
            }
        )
    background = {"causes": CAUSES, "errata": read_list("errata").merge(read_list("tables")).to_dict("records")}
    return {"sections": parts, "contents": contents(sections), "datasets": DATASETS} | background
