"""Measured values beside the published ones, and a verdict on each row and table."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from poseproof.constants import OVERALL
from poseproof.report.layout import Block, Table, in_blocks, number, prose
from poseproof.report.papers import CAUSES, read_list, read_published
from poseproof.report.results import Results
from poseproof.report.tables import FIVE_HORIZONS, action_title, overall_means
from poseproof.robustness.conditions import ATTACKS

TRAINED_SHARE, ATTACKED_SHARE = 0.03, 0.01
FORM_MM = 0.1  # by which a dataset's forms may differ
MISPRINT = ("attacks-1", "stsgcn", "160")
OVER_18_JOINTS = ("hri", "mma")  # in Table 4a
TOLERANCES = (
    "Given weights reproduce a row if every error is within the last printed digit plus 0.1 mm, or within "
    f"{ATTACKED_SHARE:.0%} under attack. "
    f"Weights trained here do if the average is within {TRAINED_SHARE:.0%} in every column."
)
VERDICTS = ("reproduced", "explained", "unexplained", "not comparable")


def measured(summary: pd.DataFrame, table: Any, model: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A model's values in the published table's layout, by action, and the rows that they come from."""
    own = summary[summary.model == model]
    if table.epsilon:
        chosen = own.level.isna() | np.isclose(own.level, float(table.epsilon))
        rows = own[own.method.isin(ATTACKS) & (own.variant == "") & chosen]
        means = overall_means(rows, "method").set_index("method")
        parts = {"": means.mpjpe_mm, "_rise": means.rise_percent, "_shift": means.shift_mm}
        values = {f"{method}{end}": part[method] for method in means.index for end, part in parts.items()}
        return pd.DataFrame(values | {"clean": means.clean_mpjpe_mm.mean()}, [OVERALL]), rows
    rows = own[own.condition == ("clean/published" if table.protocol == "published" else "clean")]
    error = "second_mpjpe_mm" if table.table.startswith("cist-4a") and model in OVER_18_JOINTS else "mpjpe_mm"
    errors = rows.pivot_table(error, "action", "horizon_ms", sort=False)
    return errors.rename(columns=str).assign(five_horizons=errors[list(FIVE_HORIZONS)].mean(axis=1)), rows


def compare(results: Results, table: Any, model: str) -> pd.DataFrame:
    """One row for each cell that is both measured and published. An average is taken over the same actions."""
    published = read_published(table.table)
    names = [model.removesuffix("-authors"), f"{model}-2023"]
    name = next((name for name in names if name in published.index.unique("model")), None)
    ours, rows = measured(results.summary, table, model)
    if name is None or rows.empty:
        return pd.DataFrame()
    printed = published.xs(name)
    printed = pd.DataFrame(printed)[[column for column in printed if column in ours]]
    actions = [action for action in ours.index if action in printed.index and action != OVERALL]
    printed_digits = len(printed.iloc[-1].max().partition(".")[2])
    if 0 < len(actions) < len(printed) - 1:
        means = printed.loc[actions].replace("", np.nan).astype(float).mean()
        printed.loc[OVERALL] = [number(mean, f".{printed_digits + 1}f") for mean in means]
    cells = pd.DataFrame(
        [
            (action, column, ours[str(column)][action], text)
            for action in [*actions, OVERALL]
            for column, text in printed.loc[action].items()
            if text
        ],
        columns=["action", "column", "measured", "published"],
    )
    cells["difference"] = cells.measured - cells.published.astype(float)
    facts = next(
        facts
        for facts in results.facts
        if facts["model"] == model and facts["family"] == ("attacks" if table.epsilon else "clean")
    )
    verdict, reason = judge(cells, table, rows.iloc[0], facts, bool(actions), 10.0**-printed_digits)
    return cells.assign(table=table.title, model=model, verdict=verdict, reason=reason)


def judge(
    cells: pd.DataFrame, table: Any, row: Any, facts: dict[str, Any], by_action: bool, digit: float
) -> tuple[str, str]:
    causes = [c for c in CAUSES if re.fullmatch(c.tables, table.table) and re.fullmatch(c.models, row.model)]
    if causes and not causes[0].comparable:
        return "not comparable", causes[0].name
    if row.protocol != table.protocol:
        return "not comparable", f"measured under the protocol {row.protocol}, published under {table.protocol}"
    if facts["every"] > 1 or (not by_action and facts["omitted"]):
        return "not comparable", "only an average over all test windows is published, and fewer were measured"
    trained = row.weights == "trained here"
    misprinted = (
        (cells.column == MISPRINT[2])
        & cells.action.isin(["smoking", OVERALL])
        & ((table.table, row.model) == MISPRINT[:2])
    )
    judged = cells[
        ~misprinted & ~cells.column.str.endswith(("_rise", "_shift")) & ((cells.action == OVERALL) | (not trained))
    ]
    share = TRAINED_SHARE if trained else ATTACKED_SHARE * bool(table.epsilon)
    largest = f"largest difference {number(judged.difference.abs().max(), '.2f')} mm"
    if (judged.difference.abs() <= np.maximum(digit + FORM_MM, share * judged.published.astype(float))).all():
        return "reproduced", largest
    if trained and row.schedule != "paper":
        return "not comparable", f"{largest}; trained for {facts['steps']:,} steps, not on the paper's schedule"
    if causes:
        return "explained", f"{largest}; {causes[0].name} ({causes[0].evidence})"
    return "unexplained", largest


def table_verdict(verdicts: "pd.Series[str]") -> str:
    """The worst verdict among the rows that are comparable."""
    return max(set(verdicts) - {VERDICTS[-1]}, key=VERDICTS.index, default=VERDICTS[-1])


def _blocks(results: Results, cells: pd.DataFrame) -> Iterator[Block]:
    judged = cells.drop_duplicates("model")
    texts = [prose("Verdict", judged.verdict, 22), prose("Detail", judged.reason, 115)]
    caption = f"{cells.table.iloc[0]}: {table_verdict(judged.verdict)}"
    yield Block("", [results.titles[model] for model in judged.model], {"": texts}, caption)
    lookup = cells.set_index(["action", "column", "model"]).to_dict("index")
    groups: dict[str, list[Any]] = {}
    for action, column in cells[["action", "column"]].drop_duplicates().itertuples(index=False):
        found = [lookup.get((action, column, model)) for model in judged.model]
        texts_of = [
            [number(c["measured"]), c["published"], number(c["difference"], "+.1f")] if c else [""] * 3 for c in found
        ]
        method, _, part = column.partition("_")
        group, heading = (
            (ATTACKS[method], {"": "Error", "rise": "Rise %", "shift": "Δs"}[part])
            if method in ATTACKS
            else (action_title(action), column.replace("_", " "))
        )
        groups.setdefault(group, []).append(prose(heading, [text for texts in texts_of for text in texts]))
    rows = [label for model in judged.model for label in (results.titles[model], "published", "difference")]
    yield from in_blocks("", rows, groups)


def reproduction_table(results: Results) -> Table:
    tables = read_list("tables").query("dataset == @results.dataset").itertuples()
    compared = [pd.concat([compare(results, table, model) for model in results.titles]) for table in tables]
    compared = [cells for cells in compared if len(cells)]
    order = ["table", "model", "action", "column", "measured", "published", "difference", "verdict", "reason"]
    values = pd.concat(compared)[order] if compared else pd.DataFrame(columns=order)
    caption = (
        "Each measured row, in mm, is followed by the published one and by their difference. Where the dataset is "
        f"partial, the published average is taken over the same actions. {TOLERANCES} {results.note()}"
    )
    return Table(caption, [block for cells in compared for block in _blocks(results, cells)], values)
