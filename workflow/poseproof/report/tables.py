"""The tables that are means of the summary."""

import pandas as pd

from poseproof.constants import OVERALL
from poseproof.report.layout import Block, Table, column, in_blocks, prose
from poseproof.report.papers import read_published
from poseproof.report.results import Results
from poseproof.robustness.conditions import ATTACKS

FIVE_HORIZONS = (80, 160, 320, 400, 1000)
LABELS = ["model", "title", "weights", "schedule", "scoring", "coverage", "windows"]


def action_title(action: object) -> str:
    return "Average" if action == OVERALL else f"{action}"[0].upper() + f"{action}"[1:]


def action_table(results: Results, second_scoring: bool = False) -> Table:
    horizons, summary = results.info.horizons_ms, results.summary
    rows = summary[(summary.condition == "clean") & summary.horizon_ms.isin(horizons)]
    rows = rows.assign(scoring=rows.second_scoring, mpjpe_mm=rows.second_mpjpe_mm) if second_scoring else rows
    errors = rows.pivot_table("mpjpe_mm", [*LABELS, "action"], "horizon_ms", sort=False)
    groups = {
        action_title(action): [column(str(ms), own[ms]) for ms in horizons]
        for action, own in errors.groupby("action", sort=False)
    }
    values = errors.add_suffix("_ms").reset_index().drop(columns="title")
    values["true_ms_of_1000"] = rows[rows.action == OVERALL].true_horizon_ms.max()
    caption = f"MPJPE in mm. The average is the unweighted mean over the actions. {results.note(rows)}"
    return Table(caption, in_blocks("Time (ms)", list(results.titles.values()), groups), values)


def second_action_table(results: Results) -> Table:
    return action_table(results, second_scoring=True)


def overall_means(rows: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """Over the 25 frames and the seeds, with the rise over the clean error of the same windows."""
    grouped = rows[rows.action == OVERALL].groupby([*LABELS, *keys], sort=False, dropna=False)
    means = grouped[["clean_mpjpe_mm", "mpjpe_mm", "shift_mm"]].mean().reset_index()
    return means.assign(rise_percent=100 * (means.mpjpe_mm / means.clean_mpjpe_mm - 1))


def _perturbed(corner: str, means: pd.DataFrame, names: "pd.Series[str]") -> list[Block]:
    groups = {"Clean": [column("Error", means.drop_duplicates("model").clean_mpjpe_mm)]}
    for name, own in means.groupby(names, sort=False):
        groups[str(name)] = [column("Error", own.mpjpe_mm), column("Rise %", own.rise_percent)]
        groups[str(name)] += [column("Δs", own.shift_mm, ".2f", ranked=False)] if own.shift_mm.any() else []
    return in_blocks(corner, means.title.unique().tolist(), groups, columns=16)


def attack_table(results: Results) -> Table:
    rows = results.summary[results.summary.method.isin(ATTACKS) & (results.summary.variant == "")]
    rows = rows[rows.level.isna() | rows.level.round(10).isin([round(epsilon, 10) for epsilon in results.epsilons])]
    blocks, values = [], []
    for epsilon in results.epsilons:
        means = overall_means(rows[rows.level.isna() | ((rows.level / epsilon - 1).abs() < 1e-9)], "method")
        blocks += _perturbed(f"ε = {epsilon:g}", means, means.method.map(ATTACKS))
        values.append(means.drop(columns="title").assign(epsilon=epsilon))
    caption = (
        "MPJPE in mm over all 25 frames, and its rise over the clean error of the same windows. "
        "Δs is how far the attack moved the frames that the model reads, in mm. "
        "ε is a fraction of the body's height; DeepFool has no budget."
    )
    return Table(f"{caption} {results.note(rows)}", blocks, pd.concat(values))


def variant_table(results: Results) -> Table:
    summary, epsilon = results.summary, max(results.epsilons)
    rows = summary[
        (summary.method == "ifgsm") & ((summary.level / epsilon - 1).abs() < 1e-9)
        | (summary.condition.str.startswith("fgsm:0/"))
    ]
    means = overall_means(rows, "variant", "level")
    names = means.variant.replace("", "whole history") + (means.level == 0).map({True: ", no attack", False: ""})
    caption = (
        "MPJPE in mm over all 25 frames under I-FGSM that moves only some joints or frames, "
        "or follows a transformation."
    )
    return Table(
        f"{caption} {results.note(rows)}", _perturbed(f"ε = {epsilon:g}", means, names), means.drop(columns="title")
    )


def glitch_table(results: Results) -> Table:
    rows = results.summary[results.summary.method == "glitch"]
    means = overall_means(rows, "variant")
    caption = "MPJPE in mm over all 25 frames when a transformation hits only some frames, as the config sets out."
    values = means.drop(columns=["title", "shift_mm"])
    return Table(f"{caption} {results.note(rows)}", _perturbed("", means, means.variant), values)


def complexity_table(results: Results) -> Table:
    summary, sizes = results.summary, results.arrays("illustration")
    means = overall_means(summary[(summary.condition == "clean") & summary.horizon_ms.isin(FIVE_HORIZONS)])
    values = means[[*LABELS, "mpjpe_mm"]].assign(
        **{key: [sizes[model][1][key] for model in means.model] for key in ("parameters", "multiply_adds")}
    )
    learned = values.parameters > 0
    groups = {
        "Measured": [
            column("MPJPE", values.mpjpe_mm),
            column("Parameters", values.parameters.where(learned), ",.0f"),
            column("Multiply-adds (M)", values.multiply_adds.where(learned) / 1e6),
        ]
    }
    if results.dataset == "h36m":
        printed = read_published("cist-4b").droplevel("action").reindex(values.model, fill_value="")
        headings = {"five_horizons": "MPJPE, 15 actions", "parameters": "Parameters", "flops": "FLOPs"}
        groups["Published"] = [prose(heading, printed[key]) for key, heading in headings.items()]
    caption = (
        "MPJPE in mm, averaged over 80, 160, 320, 400 and 1000 ms. Multiply-adds are those of the matrix products and "
        "convolutions in our implementation, for all 25 frames of one window; "
        "the paper's FLOPs are close to that measure."
    )
    return Table(
        f"{caption} {results.note()}", [Block("", values.title.tolist(), groups)], values.drop(columns="title")
    )
