"""The per-action table and the attack table, from one dataset's rows of the summary."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from poseproof.constants import OVERALL
from poseproof.data.catalog import DATASETS
from poseproof.report.summary import setting_note
from poseproof.robustness.conditions import ATTACKS

COLUMNS_PER_BLOCK = 18


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[tuple[str, bool]]  # each row's text, and whether it is the best


@dataclass(frozen=True)
class Block:
    """A tabular of its own, so that a page can break between two."""

    corner: str
    rows: list[str]
    groups: dict[str, list[Column]]


@dataclass(frozen=True)
class Table:
    caption: str
    blocks: list[Block]
    values: pd.DataFrame  # the same numbers, for the CSV


def column(heading: str, values: "pd.Series[float]", digits: int = 1, ranked: bool = True) -> Column:
    """The lowest value is the best, and so is any that prints the same."""
    texts = [f"{value:.{digits}f}" if math.isfinite(value) else "failed" for value in values]
    best = f"{values.min():.{digits}f}" if ranked else None
    return Column(heading, [(text, text == best) for text in texts])


def action_table(summary: pd.DataFrame, second_scoring: bool = False) -> Table:
    horizons = DATASETS[summary.dataset.iloc[0]].horizons_ms
    rows = summary[(summary.condition == "clean") & summary.horizon_ms.isin(horizons)]
    rows = rows.assign(scoring=rows.second_scoring, mpjpe_mm=rows.second_mpjpe_mm) if second_scoring else rows
    keys = ["model", "title", "weights", "scoring", "coverage", "action"]
    errors = rows.pivot_table("mpjpe_mm", keys, "horizon_ms", sort=False)
    groups = {
        "Average" if action == OVERALL else f"{action}"[0].upper() + f"{action}"[1:]: [
            column(str(ms), own[ms]) for ms in horizons
        ]
        for action, own in errors.groupby("action", sort=False)
    }
    names, titles, step = list(groups), rows.title.unique().tolist(), COLUMNS_PER_BLOCK // len(horizons)
    blocks = [
        Block("Time (ms)", titles, {name: groups[name] for name in names[i : i + step]})
        for i in range(0, len(names), step)
    ]
    true_ms = rows[rows.action == OVERALL].groupby("horizon_ms").true_horizon_ms.mean()
    errors = errors.assign(true_ms_of_1000=true_ms.iloc[-1]).rename(columns={ms: f"{ms}_ms" for ms in horizons})
    caption = "MPJPE in mm at each horizon. The average is the unweighted mean over the actions."
    return Table(_caption(rows, caption), blocks, errors.reset_index().drop(columns="title"))


def attack_table(summary: pd.DataFrame, epsilons: Sequence[float]) -> Table:
    rows = summary[summary.method.isin(ATTACKS) & (summary.action == OVERALL)]
    blocks, values = [], []
    for epsilon in epsilons:
        chosen = rows[rows.level.isna() | ((rows.level / epsilon - 1).abs() < 1e-9)]
        keys = ["model", "title", "weights", "scoring", "coverage", "method"]
        means = chosen.groupby(keys, sort=False)[["clean_mpjpe_mm", "mpjpe_mm", "shift_mm"]].mean().reset_index()
        means["rise_percent"] = 100 * (means.mpjpe_mm / means.clean_mpjpe_mm - 1)
        groups = {"Clean": [column("Error", means.drop_duplicates("model").clean_mpjpe_mm)]}
        for method, own in means.groupby("method", sort=False):
            groups[ATTACKS[str(method)]] = [
                column("Error", own.mpjpe_mm),
                column("Rise %", own.rise_percent),
                column("Δs", own.shift_mm, 2, ranked=False),
            ]
        blocks.append(Block(f"ε = {epsilon:g}", means.title.unique().tolist(), groups))
        values.append(means.drop(columns="title").assign(epsilon=epsilon))
    caption = (
        "MPJPE in mm over all 25 frames under attack, and its rise over the clean error on the same windows. "
        "Δs is how far the attack moved the frames that the model reads, in mm. "
        "ε is a fraction of the body's height; DeepFool has no budget."
    )
    return Table(_caption(rows, caption), blocks, pd.concat(values))


def _caption(rows: pd.DataFrame, text: str) -> str:
    info = DATASETS[rows.dataset.iloc[0]]
    return f"{info.title}: {text} {setting_note(rows)} {info.caveat}".strip()
