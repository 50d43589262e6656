"""From an audit's rows, one for each window and finding, to its table and its self-checks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

MARGIN = 1.01  # by which one mean must exceed another to count
FEW = 0.01  # of the windows


def mean_over_actions(rows: pd.DataFrame) -> "pd.Series[float]":
    """By threat and budget."""
    return (
        rows.groupby(["threat", "budget", "action"], sort=False).value.mean().groupby(level=[0, 1], sort=False).mean()
    )


def by_budget(rows: pd.DataFrame, threat: str) -> "pd.Series[float]":
    return mean_over_actions(rows[rows.threat == threat]).droplevel("threat")


def summarised(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each threat. Whatever another attack found within the L∞ budget counts toward that threat too."""
    within = rows[rows.threat.isin(["linf", "plausible", "steering", "transfer"])]
    linf = within.groupby(["window", "action"]).value.max().groupby("action").mean().mean()
    means = mean_over_actions(rows)
    table = means.rename("worst_mm").reset_index()
    table = table[~table.threat.str.contains("/") & ~table.threat.isin(["clean", "curve"])].reset_index(drop=True)
    table.loc[table.threat == "linf", "worst_mm"] = linf
    table.insert(2, "clean_mm", by_budget(rows, "clean").iloc[0])
    table.loc[table.threat == "smallest", "size_mm"] = rows[rows.threat == "smallest/size"].value.median()
    table.loc[table.threat == "steering", "progress"] = rows[rows.threat == "steering/progress"].value.median()
    return table


def flags(rows: pd.DataFrame) -> Iterator[str]:
    """Reasons to doubt that the gradient attacks came near the worst case."""
    values = {str(threat): own.set_index("window").value for threat, own in rows.groupby("threat")}
    by_gradient = pd.concat([values[f"linf/{m}"] for m in ("fgsm", "ifgsm", "mifgsm", "pgd")], axis=1).max(axis=1)
    for name, threat in (
        ("a query-only attack", "linf/square"),
        ("a random attack", "linf/random"),
        ("a borrowed attack", "transfer"),
    ):
        if threat in values and values[threat].groupby("window").max().mean() > MARGIN * by_gradient.mean():
            yield f"{name} beats the gradient attacks"
    curve = by_budget(rows, "curve").to_numpy()
    if (curve[:-1] > MARGIN * curve[1:]).any():
        yield "a larger budget does less harm"
    if (values["check/gradient"] == 0).mean() > FEW:
        yield "gradients vanish"
    if (~np.isfinite(values["check/gradient"])).mean() > FEW:
        yield "gradients are not finite"
    if (values["check/repeat"].abs() > 1e-4 * values["clean"]).any():
        yield "the forecast is random"
