"""The ε and transformation plots, from one dataset's rows of the summary."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from poseproof.constants import OVERALL
from poseproof.data.catalog import DATASETS
from poseproof.models.registry import MODELS
from poseproof.report.summary import setting_note
from poseproof.robustness.conditions import ATTACKS, BUDGETED, SWEEPS

WIDTH_INCHES = 8
PANELS_PER_ROW = 3
BASELINE_GREYS = ("black", "0.55")
MARKERS = "os^Dv"


def line_style(model: str) -> dict[str, object]:
    """Fixed by the registry's order, so that a model looks the same in every figure."""
    alike = [name for name, info in MODELS.items() if info.has_weights == MODELS[model].has_weights]
    index = alike.index(model)
    if not MODELS[model].has_weights:
        return {"color": BASELINE_GREYS[index], "linestyle": "--"}
    colour = colormaps["tab20"](2 * index % 20 + index // 10 % 2)
    return {"color": colour, "marker": MARKERS[index % len(MARKERS)], "markersize": 3}


def epsilon_figure(summary: pd.DataFrame) -> Figure:
    figure, panels = _panels(summary, BUDGETED, "error against the attack's budget")
    for method, axes in panels.items():
        axes.set(title=ATTACKS[method], xlabel="ε (fraction of body height)", xscale="log", yscale="log")
        axes.sharey(figure.axes[0])
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(lambda value, _: f"{value:g}" if f"{value:g}"[0] in "25" else "")
    return figure


def transformation_figure(summary: pd.DataFrame) -> Figure:
    figure, panels = _panels(summary, list(SWEEPS), "error when the whole window is transformed")
    for method, axes in panels.items():
        axes.set_xlabel(SWEEPS[method], fontsize="small")
    return figure


def _panels(summary: pd.DataFrame, methods: Sequence[str], subject: str) -> tuple[Figure, dict[str, Axes]]:
    """For each method that was measured, every model's mean error against its level."""
    rows = summary[summary.method.isin(methods) & (summary.action == OVERALL)]
    present, info = [method for method in methods if method in set(rows.method)], DATASETS[rows.dataset.iloc[0]]
    lines, columns = -(-len(present) // PANELS_PER_ROW), min(len(present), PANELS_PER_ROW)
    height = 1.4 + 2.4 * lines + 0.06 * rows.model.nunique()
    figure = Figure(figsize=(WIDTH_INCHES, height), layout="constrained")
    plots, footer = figure.subfigures(2, squeeze=False, height_ratios=[height - 0.5, 0.5])[:, 0]
    panels = {method: plots.add_subplot(lines, columns, i + 1) for i, method in enumerate(present)}
    for i, (method, axes) in enumerate(panels.items()):
        for (model, title), own in rows[rows.method == method].groupby(["model", "title"], sort=False):
            curve = own.groupby("level").mpjpe_mm.mean().replace(np.inf, np.nan)
            axes.plot(curve.index, curve, label=title, linewidth=1.2, **line_style(str(model)))
        axes.set_ylabel("" if i % columns else "MPJPE over 25 frames (mm)")
        axes.grid(alpha=0.3)
        axes.tick_params(which="both", labelsize="small")
    plots.suptitle(f"{info.title}: {subject}")
    legend = figure.axes[0].get_legend_handles_labels()
    plots.legend(*legend, loc="outside lower center", ncols=4, frameon=False, fontsize="small")
    note = textwrap.fill(f"{setting_note(rows)} {info.caveat}", 135)
    footer.text(0.5, 0.5, note, ha="center", va="center", fontsize=7.5, parse_math=False)
    return figure, panels


FIGURES = {"epsilon": epsilon_figure, "transformations": transformation_figure}
